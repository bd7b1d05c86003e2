import { expect, test } from "vitest";
import { say } from "../stand-in/replies.js";
import { editing, evaluated, sumTask } from "../support/evaluation.js";
import { FIX } from "../support/files.js";
import { useService } from "../support/service.js";
import { button, expectAccessible, region, shows, useBrowser } from "./browser.js";

const service = useService();
const open = useBrowser();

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
