import { expect, test } from "vitest";
import { failing, say } from "../stand-in/replies.js";
import { editing, evaluated, started, sumTask } from "../support/evaluation.js";
import { FIX } from "../support/files.js";
import { cli } from "../support/process.js";
import { KEY, useService } from "../support/service.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";

const service = useService();
const open = useBrowser();
const sixphase = (...args) => cli(args, { ...service.env, SIXPHASE_URL: service.url, SIXPHASE_KEY: KEY });

/** A task with no repository, whose answer must be Oslo. */
const asked = (id, action) => ({
  id,
  task: `Where? ${service.model.script({ action }).marker}`,
  expected: "Oslo",
});
const CITIES = { name: "cities", workflow: "researcher", parallel: 1 };
const refused = () => failing(403, "permission_error", "No entry");

test("a trial that was graded on its answer says what was missing, and links to no checks", async () => {
  const { marker } = service.model.script({ action: say("It is in Bergen.") });
  const tasks = [{ id: "capital", task: `Where? ${marker}`, expected: "<b>Oslo</b>" }];
  const { id } = await evaluated(service, { name: "cities", workflow: "researcher", tasks });

  const trials = region(await open(service, `#/evaluations/${id}`), "Trials");
  await shows(trials, 'The answer does not hold "<b>Oslo</b>".');
  expect(await trials.getByRole("link", { name: "checks" }).count()).toBe(0);
});

test("an evaluation that its cap stopped is resumed, and charts each variant's rate and interval", async () => {
  const task = (id, reply) => sumTask(id, service.model.script({ action: editing(() => reply) }));
  const tasks = [task("fixed", FIX), task("left-alone", say("It looks fine."))];
  await evaluated(service, { variants: ["single-shot", "off"], tasks, max_cost_usd: 0.0001 });

  const page = await open(service, "#/evaluations");
  await page.getByRole("link", { name: "sums" }).click();
  await shows(page, "No trial has been graded");
  expect(await page.locator("main").innerText()).not.toMatch(/sixphase [a-z]|--[a-z]/);
  await button(page, "Resume").click();
  await page.getByLabel("Cost cap in dollars").fill("2");
  await button(page, "Carry on").click();
  await expect.poll(() => page.getByText("4 of 4 trials done").count(), { timeout: 90_000 }).toBe(1);

  const rates = region(page, "Pass rate");
  await shows(rates, "single-shot 50% (9% to 91%)");
  await shows(rates, "Too few runs to tell single-shot and off apart");
  const [scale, span] = await Promise.all(
    [".interval", ".span"].map((part) => rates.locator(part).first().boundingBox()),
  );
  expect((span.x - scale.x) / scale.width).toBeCloseTo(0.095, 2);
  expect(span.width / scale.width).toBeCloseTo(0.811, 2);
  await expectAccessible(page);
  await page.setViewportSize({ width: 360, height: 700 });
  await expectAccessible(page);

  await region(page, "Trials").getByRole("link", { name: "checks" }).first().click();
  await shows(page, "The hidden checks failed.");
});

test("an evaluation in which every trial erred is stopped, on the page and in the terminal", async () => {
  const { id, status, error } = await evaluated(service, {
    ...CITIES,
    tasks: [asked("a", refused), asked("b", refused)],
  });
  expect([status, error]).toEqual(["stopped", expect.stringMatching(/^No trial has a result.*No entry/)]);
  const page = await open(service, `#/evaluations/${id}`);
  await shows(page, "No trial has a result");
  await shows(page.getByRole("status"), "stopped");
  expect(await page.title()).toBe("cities · Evaluations · Sixphase");
  expect(await sixphase("watch", id)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("researcher: stopped"),
  });
});

test("uneven repeats explain their rate, errors are not green, and a cap that is spent is refused", async () => {
  const once = (reply) => {
    const replies = [reply];
    return () => replies.shift() ?? refused();
  };
  const right = say("Oslo");
  const tasks = [
    asked("northernmost", () => right),
    asked("international", once(right)),
    asked("characteristics", once(say("Bergen"))),
  ];
  const record = await evaluated(service, { ...CITIES, tasks, repeats: 2 });
  expect(record.results).toMatchObject([{ passed: 3, failed: 1, errors: 2 }]);

  const page = await open(service, `#/evaluations/${record.id}`, { viewport: { width: 360, height: 700 } });
  const { stdout } = await sixphase("show", record.id);
  for (const text of [
    "completed, but 2 trials have no result",
    "67% is the mean over 3 tasks",
    "By trial it would be 75%.",
  ]) {
    await shows(page, text);
    expect(stdout).toContain(text);
  }
  expect(await page.getByRole("status").locator(".good").count()).toBe(0);

  await button(page, "Resume").click();
  // A scripted evaluation costs less than the field's least.
  await page.getByLabel("Cost cap in dollars").evaluate((input) => input.removeAttribute("min"));
  await page.getByLabel("Cost cap in dollars").fill(String(record.cost_usd / 2));
  await button(page, "Carry on").click();
  await shows(page.getByRole("alert"), "leaves nothing to spend");
  expect((await sixphase("eval", record.id, "--max-cost", String(record.cost_usd / 2))).code).toBe(2);
  expect(await service.get(`evaluations/${record.id}`)).toEqual(record);
});

test("the trials break no word on a phone", async () => {
  const variants = ["single-shot", "off", "min", "low-sparse"];
  const { id } = await evaluated(service, {
    ...CITIES,
    variants,
    tasks: [asked("internationalisation", () => say("Bergen"))],
  });
  const page = await open(service, `#/evaluations/${id}`, { viewport: { width: 360, height: 700 } });
  await shows(page, "4 of 4 trials done");
  const broken = await region(page, "Trials").evaluate((section) => {
    const texts = document.createTreeWalker(section, NodeFilter.SHOW_TEXT);
    const words = [];
    while (texts.nextNode())
      for (const { 0: word, index } of texts.currentNode.data.matchAll(/\w+/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, index);
        range.setEnd(texts.currentNode, index + word.length);
        if (range.getClientRects().length > 1) words.push(word);
      }
    return words;
  });
  expect(broken).toEqual([]);
  await expectAccessible(page);
});

test("an outage shows on an evaluation, in its list and in the terminal", async () => {
  await service.run({}, { task: "Hear from the model once", workflow: "researcher" });
  const slow = () => failing(429, "rate_limit_error", "Slow down", { "retry-after": "3600" });
  const id = await started(service, { ...CITIES, tasks: [asked("a", slow)] });
  const DELAYED = /Delayed since .+Slow down/;
  await shows(await open(service, `#/evaluations/${id}`), DELAYED);
  await shows(await open(service, "#/evaluations"), DELAYED);
  expect((await sixphase("show", id)).stdout).toMatch(DELAYED);
  await service.request("POST", `evaluations/${id}/cancel`);
});
