// What the page, the record and the terminal say of real batches, and the buttons that go on from one.

import { expect, test } from "vitest";
import { hanging } from "../stand-in/replies.js";
import { batchEnded, featureProject, runBatch, startBatch, writing } from "../support/features.js";
import { cli, until } from "../support/process.js";
import { KEY, useService } from "../support/service.js";
import { button, region, shows, useBrowser } from "./browser.js";

const service = useService({
  "workflows.yaml": "defaults: { thinking_level: off }",
  "service.yaml": "features: { max_attempts: 1 }",
});
const open = useBrowser();
const sixphase = (...args) => cli(args, { ...service.env, SIXPHASE_URL: service.url, SIXPHASE_KEY: KEY });
const paid = ({ features }) =>
  features.flatMap(({ attempts }) => attempts).reduce((sum, one) => sum + one.batch_cost_usd, 0);
const COMMAND = /sixphase [a-z]+|(^|\s)--[a-z]/;

/** Presses a button that starts a batch, and gives that batch once it has ended. */
async function goOn(page, label) {
  const before = page.url();
  await button(page, label).click();
  await button(page, "Start").click();
  await page.waitForURL((url) => url.href !== before);
  return batchEnded(service, page.url().split("/").at(-1));
}

test("a batch with no attempts left has a button to go on, and the next one's rows add up to its heading", async () => {
  const e2e =
    'grep -q ok "$SIXPHASE_FEATURE_ID.txt" || { seq -f "noise %g" 300; echo "the cause"; exit 1; }\n';
  const coder = (id, count) => writing({ [`${id}.txt`]: id === "B" && count === 1 ? "no\n" : "ok\n" });
  const list = [{ id: "A" }, { id: "B", steps: ["Open the door"] }];
  const { repo, landed } = featureProject(service.model, list, { coder, files: { "e2e.sh": e2e } });
  const first = await runBatch(service, { repo });
  const idle = await runBatch(service, { repo, unattended: true, max_cost_usd: 7 });
  expect([idle.status, idle.cost_usd, paid(idle)]).toEqual(["failed", 0, 0]);
  expect((await sixphase("watch", first.id)).stderr).toMatch(
    /B attempt 1 \(off\): gate_failed\.(\n +noise \d+){11}\n +the cause/,
  );

  const page = await open(service, `#/features/${idle.id}?feature=B`);
  await shows(region(page, "Verdict"), "1 feature failed, and will not be tried again unless you ask.");
  for (const text of ["Open the door", "the cause", "in an earlier batch"])
    await shows(region(page, "Feature B"), text);
  expect(await page.locator("main").innerText()).not.toMatch(COMMAND);

  const last = await goOn(page, "Retry what failed");
  expect(last).toMatchObject({ status: "completed", accepted: ["B"], max_cost_usd: 7 });
  expect(landed()).toEqual(["A", "B"]);
  expect(paid(last)).toBeCloseTo(last.cost_usd, 6);
  expect(last.report).toMatch(/B {2}.*; \$[\d.]+, and \$[\d.]+ in earlier batches;/);
  await shows(page, "No test among the checks shows the change of 2 features.");
  const heading = (await page.getByText("of a $7.00 cap").textContent()).split(" ")[0];
  expect(await page.locator("button.feature-row .cost").allTextContents()).toEqual(["", heading]);
  await shows(page, "Earlier batches spent another");

  await page.goBack();
  await shows(page, "A later batch has taken over");
  expect(await page.getByRole("button", { name: /Retry/ }).count()).toBe(0);
});

test("an attempt whose batch is cancelled is paused, and Carry on pays only for what is left of it", async () => {
  const critic = (_id, count) => (count === 1 ? hanging : undefined);
  const { repo, requestsOf } = featureProject(service.model, [{ id: "A" }], { critic });
  const id = await startBatch(service, { repo });
  const page = await open(service, `#/features/${id}?feature=A`);
  await until(() => requestsOf("critic", "A").length > 0);
  await shows(region(page, "Feature A"), "in review");
  await button(page, "Cancel batch").click();
  await button(page, "Yes, cancel it").click();
  await shows(page, "Nothing to merge");
  await shows(region(page, "Feature A"), /^paused$/);
  expect(await page.locator("main .busy, main .is-busy").count()).toBe(0);
  expect((await batchEnded(service, id)).features[0].attempts).toMatchObject([
    { outcome: null, paused: true },
  ]);
  expect((await sixphase("watch", id)).stderr).toContain("A attempt 1 (off): paused");

  const next = await goOn(page, "Carry on");
  const [attempt] = next.features[0].attempts;
  expect(attempt).toMatchObject({ outcome: "accepted", paused: false });
  expect(attempt.batch_cost_usd).toBeCloseTo(next.cost_usd, 6);
  expect(attempt.cost_usd).toBeGreaterThan(next.cost_usd);
});

test("one failed feature is retried alone", async () => {
  const coder = (id, count) => writing({ [`${id}.txt`]: count === 1 ? "no\n" : "ok\n" });
  const { repo } = featureProject(service.model, [{ id: "a b&?" }, { id: "B" }], { coder });
  const { id } = await runBatch(service, { repo });
  const page = await open(service, `#/features/${id}`);
  await region(page, "Needs a person").getByRole("link", { name: "a b&?" }).click();
  const { features } = await goOn(page, "Retry this feature");
  expect(features.map(({ status }) => status)).toEqual(["passing", "not_selected"]);
});

test("a refusal has a command for the terminal, and none for the page", async () => {
  const { repo } = featureProject(service.model, [{ id: "A" }], { coder: () => hanging });
  const id = await startBatch(service, { repo });
  const page = await open(service, "#/features");
  await button(page, "New batch").click();
  await page.getByLabel("Repository").fill(repo);
  await page.getByLabel("Wait for nobody").check();
  await button(page, "Start").click();
  const refusal = await page.getByRole("alert").textContent();
  expect(refusal).toContain("under way");
  expect(refusal).not.toMatch(COMMAND);
  expect((await sixphase("features", "--repo", repo, "--unattended")).stderr).toContain(
    `sixphase cancel ${id}`,
  );
  await service.request("POST", `features/${id}/cancel`);
});
