// Makes docs/images/run.png. The model's words are scripted.

import { join } from "node:path";
import { test } from "vitest";
import { PROJECT } from "../support/process.js";
import { useService } from "../support/service.js";
import { shows, useBrowser } from "./browser.js";
import { provenRun } from "./scenes.js";

const service = useService();
const open = useBrowser();

test("a finished run, with its proof and its diff", async () => {
  const run = await provenRun(service);
  const page = await open(service, `#/runs/${run.id}`, { viewport: { width: 1280, height: 940 } });
  await shows(page, "2 files changed");
  await shows(page, "Ready for your review");
  await shows(page, "It passed for Sixphase");
  // The stand-in finds its script by a marker in the task.
  await page
    .locator("h1")
    .evaluate((title) => title.replaceChildren(title.textContent.replace(/ \[\w+\]/, "")));
  await page.screenshot({ path: join(PROJECT, "docs/images/run.png"), animations: "disabled" });
});
