import { expect, test } from "vitest";
import { useService } from "../support/service.js";
import { spoilLog, storageOf } from "../support/storage.js";
import { button, expectAccessible, shows, useBrowser } from "./browser.js";
import { CONFIG, waitingRun } from "./scenes.js";

const service = useService(CONFIG);
const open = useBrowser();

test("a run that is damaged while it is open is named and can be cancelled, and the list has the others", async () => {
  await service.run({}, { task: "Look around", workflow: "researcher" });
  const { id } = await waitingRun(service);
  const page = await open(service, `#/runs/${id}`);
  await button(page, "Approve").waitFor();

  await spoilLog(await storageOf(service), id);
  await shows(page, `Run ${id} is damaged: runs/${id}/log.jsonl`);
  expect(await page.getByRole("main").innerText()).not.toContain("sixphase cancel");
  await expectAccessible(page);
  await button(page, "Cancel run").click();
  await button(page, "Yes, cancel it").click();
  await shows(page, "The run is over.");

  await page.getByRole("link", { name: "Runs" }).click();
  await shows(page, "Look around");
  await page.getByText("Some runs cannot be read").click();
  await shows(page, `Run ${id} is damaged`);
});
