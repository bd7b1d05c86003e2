import { expect, test } from "vitest";
import { newRunId } from "../../src/runs/id.js";
import { toDocument } from "../../src/storage/format.js";
import { failing, say, use } from "../stand-in/replies.js";
import { useService } from "../support/service.js";
import { storageOf } from "../support/storage.js";
import { expectAccessible, region, shows, useBrowser } from "./browser.js";

const service = useService({ "service.yaml": "daily_cost_usd: 40" });
const open = useBrowser();

test("the home view has what waits, what is delayed, and today's spending against the cap", async () => {
  const finished = await service.run();
  const waiting = await service.start(
    { action: [use("ask_user", { question: "Which one?" })] },
    { task: "Choose" },
  );
  const slow = failing(429, "rate_limit_error", "Slow down", { "retry-after": "3600" });
  const delayed = await service.start({ thinking: slow }, { task: "Upgrade" });
  await Promise.all([waiting.seen("approval"), delayed.seen("retry")]);
  const spent = finished.record.cost_usd + (await waiting.refresh()).record.cost_usd;
  const page = await open(service, "", { viewport: { width: 360, height: 800 } });

  await shows(region(page, "Waiting for a person"), "Asks: Which one?");
  await shows(region(page, "Delayed"), "Slow down");
  await region(page, "Delayed").locator(".asks time").waitFor();
  await shows(region(page, "Today"), `$${spent.toFixed(4)} of a $40.00 cap`);
  expect(await region(page, "Today").innerText()).toMatch(/person\s+1 run.*delayed\s+1 run/is);
  await expectAccessible(page);
  await Promise.all([waiting, delayed].map((run) => run.post("cancel")));
});

test("a search finds an old run behind hundreds of others, and is still there after Back", async () => {
  const { record } = await service.run(
    { action: [say("The Zürich office closes at six.")] },
    { task: "Find the hours" },
  );
  const storage = await storageOf(service);
  for (let count = 0; count < 620; count++) {
    const id = newRunId();
    await storage.put(
      `runs/${id}/record.json`,
      toDocument({ ...record, id, task: "Routine", answer: "Done." }),
    );
  }
  const page = await open(service);
  const titles = () => page.locator(".subject a").allTextContents();
  await shows(page, "Routine");

  await page.getByRole("searchbox").pressSequentially("hours ZÜRICH");
  await expect.poll(titles).toEqual([record.task]);
  await page.getByRole("link", { name: record.task }).click();
  await region(page, "Outcome").waitFor();
  await page.goBack();
  await expect.poll(titles).toEqual([record.task]);
  expect(await page.getByRole("searchbox").inputValue()).toBe("hours ZÜRICH");

  await page.getByRole("searchbox").fill("hours Geneva");
  await shows(page, "No run matches.");
});
