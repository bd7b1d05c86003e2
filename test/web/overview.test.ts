import { beforeAll, expect, test } from "vitest";
import { hanging, use } from "../stand-in/replies.js";
import { featureProject } from "../support/features.js";
import { useService } from "../support/service.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";
import { CONFIG, endedBatch, waitingRun } from "./scenes.js";

const service = useService(CONFIG);
const open = useBrowser();

let waiting, batch, finished;
beforeAll(async () => {
  waiting = await waitingRun(service);
  batch = await endedBatch(service);
  finished = await service.run({}, { task: "Look around", workflow: "researcher" });
});

test("the list puts waiting runs first, filters, and notices a new run", async () => {
  const page = await open(service);
  const tasks = () => page.locator(".subject a").allTextContents();
  await shows(page, "Look around");
  expect((await tasks()).slice(0, 2)).toEqual([waiting.record.task, finished.record.task]);
  await expect.poll(() => page.title()).toBe("(1) Runs · Sixphase");

  await page.getByLabel("Filter by workflow").selectOption("researcher");
  await page.reload();
  await expect.poll(tasks).toEqual([finished.record.task]);
  await page.getByLabel("Filter by status").selectOption("failed");
  await shows(page, "No run matches");

  await page.getByRole("link", { name: "Runs" }).click();
  await page.getByRole("searchbox").fill("a NEW one");
  await service.start({ thinking: hanging }, { task: "A new one" });
  await expect.poll(tasks).toEqual([expect.stringContaining("A new one")]);
});

test("the board shows each attempt's level, the critic's reasons and the gate's output", async () => {
  const page = await open(service, "#/features");
  await page.locator(".listing a").click();
  for (const text of ["Attempt 3: gate failed", "search does not work"])
    await shows(region(page, "Needs a person"), text);
  const details = {
    export: ["depends on search"],
    search: ["Attempt 3 at high", "search does not work"],
    login: ["Attempt 1 at low", "A wrong password is let in.", "Attempt 2 at med", "accepted"],
  };
  for (const [id, texts] of Object.entries(details)) {
    await page.locator(`#feature-${id}`).click();
    for (const text of texts) await shows(region(page, `Feature ${id}`), text);
  }

  await region(page, "Feature login").getByRole("link", { name: "gate" }).click();
  await shows(region(page, "Checks"), "It passed for Sixphase");
  expect(await button(page, "Follow up").count()).toBe(0);
});

test.each([
  ["light", 1280],
  ["dark", 1280],
  ["light", 360],
])("every view is accessible and fits, in %s at %i pixels", async (colorScheme, width) => {
  const page = await open(service, "", { colorScheme, viewport: { width, height: 800 } });
  const views = {
    "": "Look around",
    [`runs/${finished.id}`]: "Iteration 1",
    features: "1 of 3 features pass",
    [`features/${batch.id}?feature=search`]: "Attempt 3",
    [`runs/${waiting.id}`]: "revised after the critique",
  };
  for (const [address, text] of Object.entries(views)) {
    await page.goto(`${service.url}/#/${address}`);
    await shows(page, text);
    await expectAccessible(page);
  }
  await button(page, "Diff").click();
  await shows(page, "1 file changed");
  await expectAccessible(page);
});

test("the theme follows the system until one is chosen", async () => {
  const page = await open(service, "", { colorScheme: "dark" });
  const red = () =>
    page.evaluate(() => +getComputedStyle(document.documentElement).backgroundColor.match(/\d+/));
  expect(await red()).toBeLessThan(50);
  await page.getByLabel("Theme").selectOption("light");
  await page.reload();
  expect(await red()).toBeGreaterThan(200);
});

test("a waiting run is found, read and approved with the keyboard alone", async () => {
  const page = await open(service);
  const activate = async (target) => {
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((node) => node === document.activeElement)); tabs++) {
      expect(tabs).toBeLessThan(30);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await activate(page.getByRole("link", { name: waiting.record.task }));
  await activate(button(page, "Cancel run"));
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await activate(button(page, "Approve"));
  await shows(region(page, "Outcome"), "negative ones included");
  await activate(button(page, "Comment on add.sh, removed line 1"));
  await page.getByLabel("Your comment on add.sh").waitFor();
});

test("a batch is started from the form, leads to its waiting run, and is cancelled", async () => {
  const coder = () => use("ask_user", { question: "Which colour?" });
  const { repo } = featureProject(service.model, [{ id: "paint" }], { coder });
  const page = await open(service, "#/features");
  await button(page, "New batch").click();
  await page.getByLabel("Repository").fill(repo);
  await button(page, "Start").click();
  await region(page, "Needs a person").getByRole("link", { name: "Answer" }).click();
  await shows(page, "Which colour?");
  await page.getByRole("link", { name: "Feature board" }).click();
  await button(page, "Cancel batch").click();
  await button(page, "Yes, cancel it").click();
  await shows(page.getByRole("status"), "cancelled");
});

test("an address that names no run says so", async () => {
  await shows(await open(service, "#/runs/nothing"), 'There is no run "nothing"');
});
