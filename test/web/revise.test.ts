import { expect, test } from "vitest";
import { held, say, use } from "../stand-in/replies.js";
import { batchEnded, featureProject, startBatch } from "../support/features.js";
import { FIX, git } from "../support/files.js";
import { pushTo, startRevision } from "../support/revisions.js";
import { useService } from "../support/service.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";

const service = useService();
const open = useBrowser();

const fixed = () => service.run({ action: [FIX, say("Fixed.")] });
const DOCUMENT = [use("write_file", { path: "USAGE.md", content: "It adds.\n" }), say("Documented.")];
const link = (page, name) => page.getByRole("link", { name, exact: true }).first();
const shownRun = (page) => service.get(`runs/${page.url().split("/").at(-1)}`);

async function fillIn(page, text) {
  await button(page, "Revise").click();
  await page.getByLabel("What should change?").fill(text);
}

test("a run's branch is revised as the form says, once, though the first reply is lost", async () => {
  const first = await fixed();
  const { repo, record } = first;
  const base = pushTo(repo, "main", { "NOTES.md": "Meanwhile.\n" });
  const script = service.model.scriptAfter(first.script, { action: DOCUMENT });
  const page = await open(service, `#/runs/${first.id}`);
  await fillIn(page, `Document it ${script.marker}`);
  await page.getByLabel("Merge the base in").selectOption("Yes");
  await page.getByRole("dialog").getByLabel("Thinking level").selectOption("low");
  await page.getByRole("dialog").getByLabel("Cost cap in dollars").fill("1.5");
  await expectAccessible(page);

  await page.route("**/revise", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Start").click();
  await shows(page, "Could not reach");
  await button(page, "Start").click();
  await shows(page, `Revises ${record.branch}`);
  await shows(region(page, "Outcome"), "Documented.");

  expect(await shownRun(page)).toMatchObject({ thinking_level: "low", max_cost_usd: 1.5 });
  expect(
    (await service.get("runs")).runs.filter(({ revision }) => revision?.first === first.id),
  ).toHaveLength(1);
  expect(git(repo, "merge-base", "main", record.branch)).toBe(base);
  await button(page, "Revise").waitFor();
  await link(page, "The run before it").click();
  await shows(region(page, "Outcome"), "Fixed.");
});

test("a refusal is shown with the text kept, and a revision that adds nothing says so", async () => {
  const first = await fixed();
  const answer = held(say("It adds."));
  const other = await startRevision(first, "Why a plus?", answer);
  const page = await open(service, `#/runs/${first.id}`);
  await fillIn(page, "Document it");
  await button(page, "Start").click();
  await shows(page.getByRole("alert"), `Run ${other.id} is revising`);
  expect(await page.getByLabel("What should change?").inputValue()).toBe("Document it");

  await page.goto(`${service.url}/#/runs/${other.id}`);
  await shows(page, `Revises ${first.record.branch}`);
  expect(await button(page, "Revise").count()).toBe(0);
  answer.release();
  await shows(region(page, "Outcome"), "It adds.");
  expect(await region(page, "Outcome").textContent()).toContain(`${first.record.branch}, unchanged`);
});

test("a run that made no branch cannot be revised", async () => {
  const page = await open(service, `#/runs/${(await service.run()).id}`);
  await button(page, "Follow up").waitFor();
  expect(await button(page, "Revise").count()).toBe(0);
});

test("a finished batch says who asked for it, and its branch is revised", async () => {
  const { repo, script } = featureProject(service.model, [{ id: "login" }]);
  const batch = await batchEnded(service, await startBatch(service, { repo }));
  const page = await open(service, `#/features/${batch.id}`);
  await shows(page, "Asked by service key");
  await fillIn(page, `Document it ${service.model.scriptAfter(script, { action: DOCUMENT }).marker}`);
  await button(page, "Start").click();
  await shows(page, `Revises ${batch.branch}`);
  await region(page, "Outcome").waitFor();

  expect(git(repo, "show", `${batch.branch}:USAGE.md`)).toBe("It adds.");
  await link(page, "Feature board").click();
  await shows(page, "1 of 1 pass");
  await link(region(page, "Verdict"), "A revision has since worked on the branch.").click();
  await shows(page.locator("h1"), "Document it");
});
