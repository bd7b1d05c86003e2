import { expect, test } from "vitest";
import { held, say } from "../stand-in/replies.js";
import { BUGGY, FIX, git, repoWith } from "../support/files.js";
import { until } from "../support/process.js";
import { StartedRun, useService } from "../support/service.js";

const service = useService();
const prune = async (body) => (await (await service.request("POST", "prune", body)).json()).removed;
const statusOf = async (id) => (await service.request("GET", `runs/${id}`)).status;

test("pruning removes old finished runs, and never a live run or a branch", async () => {
  const body = { task: `Fix ${service.model.script({ action: [FIX] }).marker}`, repo: repoWith(BUGGY) };
  const start = async () =>
    (await (await service.request("POST", "runs", body, { "idempotency-key": "k" })).json()).id;
  const old = await new StartedRun(service, await start()).finished();
  const gate = held(say("Done."));
  const live = await service.start({ action: [FIX, gate] });
  await gate.requested;

  expect(await prune({})).toEqual([]);
  expect(await until(async () => (await prune({ older_than_days: 0, dry_run: true }))[0])).toBe(old.id);
  expect(await statusOf(old.id)).toBe(200);

  expect(await prune({ older_than_days: 0 })).toEqual([old.id]);
  expect(await statusOf(old.id)).toBe(404);
  expect((await service.get("runs")).runs.map(({ id }) => id)).toEqual([live.id]);
  expect(git(body.repo, "show", `${old.record.branch}:add.sh`)).toContain("+");
  expect(await start()).not.toBe(old.id);

  gate.release();
  expect((await live.finished()).record.verified).toBe(true);
});
