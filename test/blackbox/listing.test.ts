import { expect, test } from "vitest";
import { hanging, use } from "../stand-in/replies.js";
import { batchEnded, featureProject, startBatch } from "../support/features.js";
import { scratchRoot } from "../support/files.js";
import { until } from "../support/process.js";
import { useService } from "../support/service.js";

const service = useService(
  { "workflows.yaml": "workflows:\n  cheap: { max_cost_usd: 1, context_budget: 20000 }" },
  { SIXPHASE_REPOS: `${scratchRoot},https://a-token@git.invalid/team/` },
);
const QUESTION = use("ask_user", { question: "Which one?" });
const idsOf = async (query) => (await service.get(`runs?${query}`)).runs.map(({ id }) => id);

test("runs are filtered by status and workflow, a page at a time", async () => {
  const waiting = await service.start({ action: [QUESTION] });
  const running = await service.start({ thinking: hanging }, { workflow: "cheap" });
  const done = await service.run({}, { workflow: "cheap" });
  await Promise.all([waiting.seen("approval"), running.seen("phase")]);

  expect(await idsOf("status=waiting&limit=1")).toEqual([waiting.id]);
  expect(await idsOf("status=completed,waiting")).toEqual([done.id, waiting.id]);
  expect(await idsOf("workflow=cheap")).toEqual([done.id, running.id]);
  expect(await idsOf("workflow=coder&limit=1")).toEqual([waiting.id]);
  const first = await service.get("runs?status=queued,running,waiting&limit=1");
  expect(first.runs).toMatchObject([{ id: running.id, context_budget: 20_000 }]);
  expect(await idsOf(`status=queued,running,waiting&cursor=${first.next}`)).toEqual([waiting.id]);
  expect((await service.request("GET", "runs?status=asleep")).status).toBe(400);

  for (const run of [waiting, running]) await run.post("cancel").then(() => run.finished());
  expect(await idsOf("status=queued,running,waiting")).toEqual([]);
});

test("a batch is listed while it runs and after, and its waiting run is found", {
  tags: "slow",
}, async () => {
  const { repo } = featureProject(service.model, [{ id: "a" }], { coder: () => QUESTION });
  const id = await startBatch(service, { repo });
  const waiting = await until(async () => (await service.get("runs?status=waiting")).runs[0]);
  expect(waiting.batch_id).toBe(id);
  const summary = { id, repo, features: 1, passing: 0 };
  expect((await service.get("feature-batches")).batches).toMatchObject([{ ...summary, status: "running" }]);

  await service.request("POST", `features/${id}/cancel`);
  await batchEnded(service, id);
  expect((await service.get("feature-batches")).batches).toMatchObject([{ ...summary, status: "cancelled" }]);
});

test("the options name the workflows and repositories, without credentials", async () => {
  const { workflows, repos } = await service.get("options");
  expect(workflows).toContainEqual({ name: "cheap", thinking_level: "low", max_cost_usd: 1 });
  expect(repos).toEqual([scratchRoot, "https://git.invalid/team/"]);
});
