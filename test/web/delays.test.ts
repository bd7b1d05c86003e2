import { expect, test } from "vitest";
import { failing } from "../stand-in/replies.js";
import { featureProject, startBatch } from "../support/features.js";
import { cli } from "../support/process.js";
import { KEY, useService } from "../support/service.js";
import { expectAccessible, shows, useBrowser } from "./browser.js";

const service = useService({ "workflows.yaml": "defaults: { thinking_level: off }" });
const open = useBrowser();

const CAUSE = "The Anthropic API answered 429: Slow <b>down</b>";
const DELAYED = new RegExp(`Delayed since .+: ${CAUSE}`);

test("the board, the list and the run all say why a run waits and since when", async () => {
  const coder = () => failing(429, "rate_limit_error", "Slow <b>down</b>", { "retry-after": "3600" });
  const { repo } = featureProject(service.model, [{ id: "A" }], { coder });
  await service.run({}, { task: "Hear from the model once", workflow: "researcher" });
  const id = await startBatch(service, { repo });

  const page = await open(service, `#/features/${id}`);
  await shows(page, DELAYED);
  await expectAccessible(page);
  await page.getByRole("link", { name: "Features", exact: true }).click();
  await shows(page.locator(".listing"), DELAYED);
  const { current_run: run } = (await service.get(`features/${id}`)).features[0];
  await page.getByRole("link", { name: "Runs" }).click();
  await shows(page, "Hear from the model once");
  await shows(page, DELAYED);
  await shows(await open(service, `#/runs/${run.id}`), DELAYED);

  const env = { ...service.env, SIXPHASE_URL: service.url, SIXPHASE_KEY: KEY };
  expect((await cli(["list"], env)).stdout).toMatch(new RegExp(`${run.id} is delayed since .+${CAUSE}`));
  expect((await cli(["show", run.id], env)).stdout).toMatch(new RegExp(`Delayed +since .+${CAUSE}`));
  await service.request("POST", `features/${id}/cancel`);
});
