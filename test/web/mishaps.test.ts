// What is typed is not lost, and what is shown is not mistaken, when a reload, a lost reply or another person comes between.

import { expect, test } from "vitest";
import { held, say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, repoWith } from "../support/files.js";
import { useService } from "../support/service.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";
import { CONFIG } from "./scenes.js";

const service = useService(CONFIG);
const open = useBrowser();
const openRun = ({ id }) => open(service, `#/runs/${id}`);
const read = (limit) => use("read_file", { path: "test/add.sh", limit });
const loseReply = (page, url) =>
  page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });
const focusIsKept = (page) =>
  page.evaluate(
    () =>
      document.querySelector("main").contains(document.activeElement) &&
      document.activeElement.tagName !== "MAIN",
  );

async function waitingForApproval(...after) {
  const run = await service.start({ action: [use("run_command", { command: "echo one" }), ...after] });
  const { id } = await run.seen("approval");
  return { run, approve: () => run.post(`approvals/${id}`, { decision: "approve" }) };
}

/** The run has the message, and is held at its `first` action. */
async function sentWithReplyLost() {
  const first = held(FIX);
  const run = await service.start({ action: [first] });
  await first.requested;
  const page = await openRun(run);
  await loseReply(page, "**/messages");
  await page.getByLabel("Message to the agent").fill("Keep it short");
  await button(page, "Send").click();
  await shows(page, "Could not reach");
  return { first, run, page };
}

test("a message whose reply is lost is still queued after a reload, and sending it again delivers it once", async () => {
  const { first, run, page } = await sentWithReplyLost();

  await page.reload();
  await shows(page, "queued for the next iteration Keep it short");
  expect(await page.getByLabel("Message to the agent").inputValue()).toBe("Keep it short");
  await button(page, "Send").click();
  await expect.poll(() => page.getByLabel("Message to the agent").inputValue()).toBe("");
  first.release();
  expect((await run.finished()).all("message")).toHaveLength(1);
});

test("a message whose reply is lost, and that the run has read by its end, buys no follow-up", async () => {
  const { first, run, page } = await sentWithReplyLost();
  first.release();

  await button(page, "Send as a follow-up").click();
  await shows(page, "had already got that message");
  expect((await service.get(`runs/${run.id}/family`)).members).toHaveLength(1);
});

test("a message that the run's end overtakes is sent as a follow-up", async () => {
  const answer = held(say("Done."));
  const run = await service.start({ action: [answer] });
  const page = await openRun(run);
  await page.getByLabel("Message to the agent").fill("One more thing");
  answer.release();
  await button(page, "Send as a follow-up").click();
  await shows(page, "Forked after iteration 1");
  expect(await page.locator("h1").textContent()).toBe("One more thing");
});

test("a fork's dialog keeps its text and the focus while the run goes on and ends", async () => {
  const second = held(read(2));
  const run = await service.start({ action: [read(1), second, read(3), read(4), FIX] });
  const page = await openRun(run);
  await second.requested;
  await button(page, "Fork from here").click();
  await page.keyboard.type("Try ");
  second.release();
  await shows(page, "Iteration 6");
  await page.locator(".outcome").waitFor();
  await page.keyboard.type("again");
  expect(await page.locator("dialog:modal textarea").inputValue()).toBe("Try again");
});

test("a new run's form outlasts a reload, and signing out forgets it", async () => {
  const page = await open(service);
  await button(page, "New run").click();
  await page.getByLabel("Task", { exact: true }).fill("A long and careful task");
  await page.getByLabel("No repo").check();
  await page.getByRole("dialog").getByLabel("Workflow").selectOption("researcher");

  await page.reload();
  await shows(page, "Spent today");
  await button(page, "New run").click();
  expect(await page.getByLabel("Task", { exact: true }).inputValue()).toBe("A long and careful task");
  expect(await page.getByRole("dialog").getByLabel("Workflow").inputValue()).toBe("researcher");
  await page.getByLabel("Repository").waitFor({ state: "hidden" });
  await button(page, "Close").click();
  await button(page, "Sign out").click();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain("careful");
});

test("a denial that comes after someone's approval says that it had no effect, even once the run has ended", async () => {
  const { run, approve } = await waitingForApproval();
  const page = await openRun(run);
  await page.route("**/approvals/*", async (route) => {
    await approve();
    await run.finished();
    await route.continue();
  });
  await button(page, "Deny").click();

  await region(page, "Outcome").waitFor();
  await shows(
    page.getByRole("alert"),
    "Your denial came too late, and had no effect. Approved by service key: echo one",
  );
  await expectAccessible(page);
});

test("a reason that is being typed as someone approves is not lost", async () => {
  const { run, approve } = await waitingForApproval();
  const page = await openRun(run);
  await page.getByLabel("Reason to deny").fill("That deletes the cache");
  await approve();
  await shows(page.getByRole("alert"), "You wrote: That deletes the cache");
});

test("a denial whose reply is lost is not called late, and the focus stays near after it and after a cancel", async () => {
  const { run } = await waitingForApproval(held(say("Never.")));
  const page = await openRun(run);
  await loseReply(page, "**/approvals/*");
  await page.getByLabel("Reason to deny").fill("No");
  await button(page, "Deny").click();
  await shows(page, "Denied by service key: echo one");
  expect(await page.getByText("too late").count()).toBe(0);
  expect(await focusIsKept(page)).toBe(true);

  await button(page, "Cancel run").click();
  await button(page, "Yes, cancel it").click();
  await region(page, "Outcome").waitFor();
  expect(await focusIsKept(page)).toBe(true);
});

test.each([
  ["is refused", (route) => route.fulfill({ status: 502, body: "<html>Bad gateway</html>" })],
  ["never answers", () => {}],
])("when only the event stream %s, the page says so, and still shows the run's state", async (_, handler) => {
  const { run, approve } = await waitingForApproval();
  const page = await open(service);
  await page.route("**/events", handler);
  await page.goto(`${service.url}/#/runs/${run.id}`);
  await shows(page.getByRole("alert"), "events are not arriving");

  await approve();
  await region(page, "Outcome").waitFor();
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await shows(page, "Iteration 2");
  expect(await page.getByText("events are not arriving").count()).toBe(0);
});

test("a refusal names the form's own field, and no command", async () => {
  const page = await open(service);
  await button(page, "New run").click();
  await page.getByLabel("Task", { exact: true }).fill("Anything");
  await page.getByLabel("Repository").fill(repoWith(BUGGY));
  await page.getByLabel("Branch or commit").fill("x".repeat(1025));
  await button(page, "Start").click();
  expect(await page.getByRole("alert").textContent()).toBe(
    "Branch or commit: must have at most 1024 characters.",
  );
  expect(await page.evaluate(() => document.activeElement.name)).toBe("ref");

  await page.goto(`${service.url}/#/runs/nothing`);
  await expect.poll(() => page.getByRole("alert").allTextContents()).toEqual(['There is no run "nothing".']);
});
