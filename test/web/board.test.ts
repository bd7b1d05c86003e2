// The board with 200 features. batches.test.ts has what needs real ones.

import { expect, test } from "vitest";
import { useService } from "../support/service.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";
import { LAST_LINE, longBatch, openBatch } from "./long-batch.js";

const service = useService();
const open = useBrowser();
const board = (...more) => openBatch(open, service, ...more);
const ids = (page) => page.locator("button.feature-row .id").allTextContents();
const row = (page, id) => page.locator(`#feature-${id}`);

test("the verdict and what needs a person come first, and each feature then has one line", async () => {
  const { page } = await board(longBatch());
  for (const text of [
    "Only part of the work can be merged",
    "156 of 200 features pass",
    "sixphase/features, for main",
    "3 weakened",
  ])
    await shows(region(page, "Verdict"), text);
  for (const text of ["Failed · 9", "rounds the total to cents", "Amounts are exported in cents"])
    await shows(region(page, "Needs a person"), text);
  expect(await page.title()).toBe("shop · Features · Sixphase");

  const heights = await page
    .locator("button.feature-row")
    .evaluateAll((rows) => rows.map((one) => one.offsetHeight));
  expect(heights).toHaveLength(200);
  expect(Math.max(...heights)).toBeLessThan(40);
  // The checks passed on its last attempt, which must not make a failed feature look proven.
  expect(await row(page, "F003").textContent()).not.toContain("proven");
  expect(await row(page, "F001").textContent()).toContain("proven");
});

test.each([
  ["Ready for your review", {}],
  ["Read what follows before you merge", { notices: ["The e2e test of feature F001 is flaky."] }],
  [
    "Stopped early: read why before you merge",
    { status: "failed", error: "The new commits of main could not be taken in." },
  ],
  ["Read it closely", { features: [{ ...longBatch().features[0], attempts: [] }] }],
  ["Nothing to merge", { branch: null }],
])("the verdict can be %s", async (heading, changes) => {
  const batch = longBatch();
  const features = batch.features.slice(0, 1);
  const { page } = await board({
    ...batch,
    status: "completed",
    features,
    accepted: ["F001"],
    next: [],
    ...changes,
  });
  expect(await region(page, "Verdict").getByRole("heading").textContent()).toBe(heading);
});

test("filters narrow the list together, and they and the open feature survive a reload and Back", async () => {
  const { page } = await board(longBatch());
  await button(page, "failed 9").click();
  await page.getByLabel("Filter by category").selectOption("checkout");
  await expect.poll(() => ids(page)).toEqual(["F083", "F103"]);
  await page.getByLabel("Filter by text").fill("DISCOUNT search");
  await expect.poll(() => ids(page)).toEqual(["F103"]);
  await row(page, "F103").click();

  const expectKept = async () => {
    await shows(region(page, "Feature F103"), "Check that it matches fixture 103.");
    expect(await ids(page)).toEqual(["F103"]);
    expect(await page.getByLabel("Filter by text").inputValue()).toBe("DISCOUNT search");
    expect(await button(page, "failed 1").getAttribute("aria-pressed")).toBe("true");
  };
  await page.reload();
  await expectKept();
  await page.getByRole("link", { name: "coder" }).first().click();
  await shows(page, "There is no run");
  await page.goBack();
  await expectKept();

  await row(page, "F103").click();
  await page.getByLabel("Filter by grade").selectOption("weakened");
  await shows(page, "No feature matches.");
  await button(page, "Clear the filters").click();
  await expect.poll(async () => (await ids(page)).length).toBe(200);
});

test("a link to a feature opens it in sight, with the end of its gate's output at the page's width", async () => {
  const { page } = await board(longBatch(), "?feature=F163");
  const detail = region(page, "Feature F163");
  const cause = detail.getByText(LAST_LINE).filter({ visible: true }).first();
  await expect.poll(() => row(page, "F163").evaluate((one) => one === document.activeElement)).toBe(true);
  const { y, width, height } = await cause.boundingBox();
  expect([y > 0, y + height < 900, width > 1000]).toEqual([true, true, true]);
  expect(await cause.textContent()).not.toContain("migration 2026_0_");
  expect(await detail.locator("strong").allTextContents()).toContain("browser");
  await detail.getByText("More of the output").first().click();
  await shows(detail, "migration 2026_0_");

  await row(page, "F164").click();
  await region(page, "Feature F164").getByRole("link", { name: "F163" }).click();
  await detail.waitFor();
  await page.goto(page.url().replace("F163", "gone"));
  await shows(page, 'This batch has no feature "gone".');
});

test("a poll keeps the focus, the typed text, the scroll and the open feature, even one that no longer matches", async () => {
  const batch = longBatch({ isRunning: true });
  const { page, polled } = await board(batch, "?status=working&feature=F172");
  await shows(region(page, "Verdict"), "Waiting for a person");
  await shows(region(page, "Feature F172"), "being built");
  Object.assign(batch.features[171], { ...batch.features[0], id: "F172" });
  await shows(region(page, "Feature F172"), "accepted");

  await button(page, "all 200").click();
  await page.getByLabel("Filter by text").pressSequentially("the ");
  await page.keyboard.press("ArrowLeft");
  await page.evaluate(() => scrollTo(0, 3000));
  const first = await row(page, "F090").elementHandle();
  const state = () =>
    first.evaluate((one) => {
      const { value, selectionStart } = document.activeElement;
      return { top: one.getBoundingClientRect().top, isConnected: one.isConnected, value, selectionStart };
    });
  const before = await state();
  expect(before).toMatchObject({ value: "the ", selectionStart: 3 });
  batch.notices.push("This makes the page longer above the rows.");
  await polled();
  expect(await page.getByText("longer above the rows").count()).toBe(1);
  expect(await state()).toEqual({ ...before, top: expect.closeTo(before.top, -0.5) });
});

test("a batch that a damaged history holds up has a button to resume it", async () => {
  const batch = { ...longBatch({ isRunning: true }), needs_resume: true };
  const { page } = await board(batch, "?status=working");
  await button(page, "Resume").click();
  const [request] = await Promise.all([page.waitForRequest("**/resume"), button(page, "Carry on").click()]);
  expect([request.method(), request.url()]).toEqual([
    "POST",
    `${service.url}/api/features/${batch.id}/resume`,
  ]);
});

test.each([
  ["light", 1280],
  ["dark", 1280],
  ["light", 360],
])("it is accessible and fits, in %s at %i pixels", async (colorScheme, width) => {
  const options = { colorScheme, viewport: { width, height: 800 } };
  // axe takes long over every row, and one category has each kind.
  const { page } = await board(longBatch(), "?category=accounts&feature=F003", options);
  await shows(page, "Attempt 3");
  await expectAccessible(page);
});
