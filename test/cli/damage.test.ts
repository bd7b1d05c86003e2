// @module-tag slow

import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { hanging, held, say, use } from "../stand-in/replies.js";
import { editing, ended, started, sumTask } from "../support/evaluation.js";
import { batchEnded, featureProject, history, runBatch, startBatch } from "../support/features.js";
import { FIX, folderWith, git, scratchRoot } from "../support/files.js";
import { cli, environment, until } from "../support/process.js";
import { KEY, Service, StartedRun, serveEmbedded, useModel } from "../support/service.js";

const model = useModel();

const DAMAGE = {
  emptied: () => "",
  truncated: (text) => text.slice(0, 40),
  garbage: () => "<html>\nrubbish\n",
  "another shape": () => '{"format":1,"name":7}\n',
};
const ASK = use("ask_user", { question: "Which way?" });

async function serve(home = folderWith()) {
  const env = environment(model, { SIXPHASE_HOME: home, SIXPHASE_KEY: KEY, SIXPHASE_REPOS: scratchRoot });
  return Object.assign(new Service(), { model, env, home }, await serveEmbedded(env));
}

function damage(home, key, how) {
  const path = join(home, key);
  const before = readFileSync(path, "utf8");
  const after = DAMAGE[how](before);
  writeFileSync(path, after);
  return { isIntact: () => readFileSync(path, "utf8") === after };
}

const tracesOf = (home, id) => readdirSync(home, { recursive: true }).filter((path) => path.includes(id));
const problemOf = async (reply) => ({ status: reply.status, detail: (await reply.json()).detail });
const naming = (...parts) => ({ status: 409, detail: expect.stringMatching(parts.join(".*")) });

describe.concurrent("damage to a run", () => {
  let original, finished, other, waiting;
  beforeAll(async () => {
    const service = await serve();
    finished = await service.run({ action: [FIX] });
    other = await service.run({}, { workflow: "researcher" });
    waiting = await service.start({ action: [FIX, ASK] });
    await waiting.seen("approval");
    original = service.home;
    await until(() => existsSync(join(original, `engine/entities/@inbox@${waiting.id}.json`)));
    await service.running.kill("SIGTERM");
  });

  function copy() {
    const home = folderWith();
    cpSync(original, home, {
      recursive: true,
      verbatimSymlinks: true,
      filter: (path) => !path.endsWith("/workspaces"),
    });
    return { home, sixphase: (...args) => cli(args, environment(model, { SIXPHASE_HOME: home })) };
  }

  test.each(Object.keys(DAMAGE))("a record that is %s is rebuilt from the log", async (how) => {
    const { home, sixphase } = copy();
    damage(home, `runs/${finished.id}/record.json`, how);
    const { runs, unreadable } = JSON.parse((await sixphase("list", "--json")).stdout);
    expect(unreadable).toBeUndefined();
    expect(runs).toContainEqual(finished.record);
  });

  test.each([
    ["spec.json", "truncated"],
    ["log.jsonl", "emptied"],
    ["log.jsonl", "another shape"],
  ])("a finished run whose %s is %s, and has no record, is named and can be pruned", async (file, how) => {
    const { home, sixphase } = copy();
    const key = `runs/${finished.id}/${file}`;
    damage(home, `runs/${finished.id}/record.json`, "emptied");
    const { isIntact } = damage(home, key, how);
    const named = expect.stringMatching(`Run ${finished.id} is damaged: ${key} .*sixphase prune`);

    expect(await sixphase("list")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(other.id),
      stderr: named,
    });
    expect(await sixphase("report", "--no-label")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("researcher"),
      stderr: named,
    });
    expect(isIntact()).toBe(true);
    expect((await sixphase("prune", "--older-than", "0")).stdout).toContain("Removed 2 finished runs");
    expect(tracesOf(home, finished.id)).toEqual([]);
  });

  test("export goes on past a run whose log is damaged", async () => {
    const { home, sixphase } = copy();
    damage(home, `runs/${other.id}/log.jsonl`, "truncated");
    const { code, stdout, stderr } = await sixphase("export");
    expect([code, JSON.parse(stdout).metadata.id]).toEqual([0, finished.id]);
    expect(stderr).toContain(`runs/${other.id}/log.jsonl has lost its end`);
  });

  test.each([
    ["spec.json", "another shape"],
    ["log.jsonl", "truncated"],
  ])("a live run whose %s is %s can be cancelled, and then pruned", async (file, how) => {
    const { home, sixphase } = copy();
    const key = `runs/${waiting.id}/${file}`;
    const { isIntact } = damage(home, key, how);
    expect(await sixphase("prune", "--older-than", "0")).toMatchObject({
      stdout: expect.not.stringContaining(waiting.id),
      stderr: expect.stringMatching(`${key} .*sixphase cancel ${waiting.id}`),
    });

    expect(await sixphase("cancel", waiting.id)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(key),
    });
    expect(isIntact()).toBe(true);
    expect(readdirSync(join(home, "unfinished"))).toEqual([]);
    expect((await sixphase("prune", "--older-than", "0")).stdout).toContain(waiting.id);
    expect(tracesOf(home, waiting.id)).toEqual([]);
  });

  test.each([
    ["instances/ID.jsonl", "emptied"],
    ["instances/ID.jsonl", "another shape"],
    ["entities/@inbox@ID.json", "garbage"],
  ])(
    "a run whose %s is %s is named, and a cancel keeps its work",
    { concurrent: false },
    async (file, how) => {
      const { home, sixphase } = copy();
      const key = `engine/${file.replace("ID", waiting.id)}`;
      damage(home, key, how);
      const named = expect.stringMatching(`${key} .*sixphase cancel ${waiting.id}`);
      expect((await sixphase("list")).stderr).toEqual(named);
      expect(await sixphase("resume")).toMatchObject({ code: 1, stderr: named });

      expect((await sixphase("cancel", waiting.id)).code).toBe(0);
      const record = JSON.parse((await sixphase("show", waiting.id, "--json")).stdout);
      expect(record).toMatchObject({ status: "cancelled", cost_usd: waiting.record.cost_usd });
      expect(git(waiting.repo, "show", `${record.branch}:add.sh`)).toContain("+");
      git(waiting.repo, "branch", "-D", record.branch);
      expect(tracesOf(join(home, "engine/damaged"), waiting.id)).toHaveLength(2);
      await sixphase("prune", "--older-than", "0");
      expect(tracesOf(home, waiting.id)).toEqual([]);
    },
  );

  test("damaged config is named for the runs that share it, and put right by the next run", async () => {
    const { home } = copy();
    const key = `pinned/${JSON.parse(readFileSync(join(home, `runs/${waiting.id}/spec.json`))).pinned}.json`;
    damage(home, key, "truncated");
    const service = await serve(home);
    expect(await problemOf(await service.request("GET", `runs/${waiting.id}`))).toEqual(
      naming(waiting.id, key),
    );

    expect((await service.run({ action: [FIX] })).record.status).toBe("completed");
    expect((await service.get(`runs/${waiting.id}`)).status).toBe("waiting");
  });

  test("a damaged patch is made again from the checkpoints, and a damaged checkpoint is named", async () => {
    const { home, sixphase } = copy();
    damage(home, `runs/${finished.id}/patch`, "emptied");
    expect((await sixphase("diff", finished.id)).stdout).toContain("+echo $(($1 + $2))");

    const [bundle] = readdirSync(join(home, `runs/${waiting.id}/checkpoints`));
    damage(home, `runs/${waiting.id}/checkpoints/${bundle}`, "truncated");
    expect((await sixphase("diff", waiting.id)).stderr).toContain(`${bundle} is not a whole bundle`);
  });
});

describe.concurrent("damage under a running service", () => {
  let service;
  beforeAll(async () => {
    service = await serve();
  });

  /** Damage that the service cannot overlook for the copy that it has in memory. */
  const emptyLog = (id) => damage(service.home, `runs/${id}/log.jsonl`, "emptied");

  test("a run whose log has lost whole entries buys nothing, and goes on once it is restored", async () => {
    const first = await serve();
    const run = await first.start({ action: [FIX, () => (first.running.hasEnded ? say("Done.") : hanging)] });
    await until(() => run.script.of("action").length === 2);
    await first.stop();
    const path = join(first.home, `runs/${run.id}/log.jsonl`);
    const whole = readFileSync(path, "utf8");
    const cut = whole.slice(0, whole.indexOf("\n") + 1);
    writeFileSync(path, cut);
    const calls = run.script.requests.length;

    run.service = await serve(first.home);
    await run.service.running.printed(/log.jsonl has lost its end/);
    expect(await problemOf(await run.service.request("GET", `runs/${run.id}`))).toEqual(
      naming(run.id, "log.jsonl"),
    );
    expect([readFileSync(path, "utf8"), run.script.requests.length]).toEqual([cut, calls]);

    writeFileSync(path, whole);
    expect((await run.finished()).record).toMatchObject({ status: "completed", verified: true });
  });

  test("a damaged message ends its run with the cause", async () => {
    const reply = held(FIX);
    const run = await service.start({ action: [reply] });
    await reply.requested;
    const { id } = await (await run.post("messages", { text: "Hurry." })).json();
    damage(service.home, `runs/${run.id}/messages/${id}.json`, "emptied");
    reply.release();
    expect((await run.finished()).record).toMatchObject({
      stop_reason: "workspace_error",
      error: expect.stringContaining(`${id}.json is empty`),
    });
  });

  test("a parent ends, naming its damaged child, once that is cancelled", async () => {
    const script = model.script({ action: [ASK] });
    const parent = await service.start({
      action: [use("delegate", { workflow: "coder", task: `Help. ${script.marker}` })],
    });
    const child = new StartedRun(service, (await parent.seen("delegation")).run_id);
    await child.seen("approval");
    emptyLog(child.id);
    expect((await child.post("cancel")).status).toBe(202);

    const { record } = await parent.finished();
    expect(record.notices).toContainEqual(expect.stringContaining(`Run ${child.id} is damaged`));
    expect(record.status).toBe("failed");
    expect(record.cost_usd + record.unconfirmed_cost_usd).toBeCloseTo(record.max_cost_usd);
  });
});

describe.concurrent("damage to a batch or an evaluation", () => {
  /** Kills a service while the coder of feature 1 is at work, and starts another after `harm`. */
  async function interruptedBatch(harm) {
    const first = await serve();
    const project = featureProject(model, [{ id: 1 }, { id: 2 }], {
      coder: (feature) => (feature === "1" && !first.running.hasEnded ? hanging : undefined),
    });
    const id = await startBatch(first, { repo: project.repo });
    const { headers } = await until(() => project.requestsOf("coder", 1)[0]);
    await first.stop();
    const coder = headers["x-sixphase-run"];
    const harmed = harm(first.home, id, coder);
    return { service: await serve(first.home), id, coder, harmed, ...project };
  }

  test("a damaged run uses no attempt, and the batch builds its other features", async () => {
    const { service, id, coder } = await interruptedBatch((home, _, run) =>
      damage(home, `runs/${run}/log.jsonl`, "garbage"),
    );
    // Its next round would find the damage, within a minute.
    await service.request("POST", `features/${id}/resume`);
    const { features } = await batchEnded(service, id);
    expect(features.map(history)).toEqual([["low interrupted"], ["low accepted"]]);
    expect(features[0].attempts[0].reason).toContain(`runs/${coder}/log.jsonl`);
  });

  test("a batch with a damaged spec is named, and once cancelled makes way for the next", async () => {
    const { service, id, coder, repo, harmed } = await interruptedBatch((home, id) =>
      damage(home, `batches/${id}/spec.json`, "another shape"),
    );
    expect(await service.get("feature-batches")).toEqual({
      batches: [],
      unreadable: [expect.stringMatching(`batches/${id}/spec.json .*sixphase cancel ${id}`)],
    });
    expect((await service.request("POST", `features/${id}/cancel`)).status).toBe(202);
    expect((await new StartedRun(service, coder).finished()).record.status).toBe("cancelled");
    expect(harmed.isIntact()).toBe(true);

    await until(() => !existsSync(join(service.home, `engine/instances/${id}.jsonl`)));
    expect((await runBatch(service, { repo })).status).toBe("completed");
    await service.request("POST", "prune", { older_than_days: 0 });
    expect(tracesOf(service.home, id)).toEqual([]);
  });

  test.each(["garbage", "emptied"])(
    "an attempt history that is %s is named, and its batch can be cancelled",
    async (how) => {
      const { service, id, coder } = await interruptedBatch((home) =>
        damage(home, `boards/${readdirSync(join(home, "boards"))[0]}`, how),
      );
      expect(await problemOf(await service.request("GET", `features/${id}`))).toEqual(
        naming("boards/", "cancel"),
      );
      expect((await service.request("POST", `features/${id}/cancel`)).status).toBe(202);
      expect((await new StartedRun(service, coder).finished()).record.status).toBe("cancelled");
    },
  );

  test("a batch whose history is damaged says so, and a resume carries it on", async () => {
    const { service, id } = await interruptedBatch((home, id) =>
      damage(home, `engine/instances/${id}.jsonl`, "truncated"),
    );
    await service.running.printed(new RegExp(`sixphase resume ${id}`));
    const { notices, next, needs_resume } = await service.get(`features/${id}`);
    expect(notices).toContainEqual(expect.stringMatching(/is damaged.*loses nothing\.$/));
    expect([needs_resume, next[0].command]).toEqual([true, `sixphase resume ${id}`]);
    await service.request("POST", `features/${id}/resume`);
    expect((await batchEnded(service, id)).status).toBe("completed");
  });

  async function interruptedEvaluation(harm) {
    const first = await serve();
    const [stuck, sound] = [model.script({ action: hanging }), model.script({ action: editing(() => FIX) })];
    const id = await started(first, {
      parallel: 1,
      tasks: [sumTask("stuck", stuck), sumTask("sound", sound)],
    });
    const run = (await until(() => stuck.requests[0])).headers["x-sixphase-run"];
    await first.stop();
    harm(first.home, id, run);
    return { home: first.home, env: first.env, id, run };
  }

  test("a damaged trial is an error, and the others are graded", async () => {
    const { home, id, run } = await interruptedEvaluation((home, _, run) =>
      damage(home, `runs/${run}/spec.json`, "emptied"),
    );
    const service = await serve(home);
    await service.request("POST", `evaluations/${id}/resume`);
    expect((await ended(service, id)).trials).toMatchObject([
      { status: "error", reason: expect.stringContaining(`runs/${run}/spec.json is empty`) },
      { status: "passed" },
    ]);
  });

  test("a damaged evaluation is named, and can be cancelled and pruned with its runs", async () => {
    const { home, env, id, run } = await interruptedEvaluation((home, id) =>
      damage(home, `evaluations/${id}/state.json`, "truncated"),
    );
    const named = {
      code: 0,
      stderr: expect.stringMatching(`evaluations/${id}/state.json .*sixphase cancel ${id}`),
    };
    expect(await cli(["eval"], env)).toMatchObject(named);
    expect(await cli(["prune", "--older-than", "0"], env)).toMatchObject(named);

    expect((await cli(["cancel", id], env)).code).toBe(0);
    expect((await cli(["prune", "--older-than", "0"], env)).stdout).toContain(run);
    expect(tracesOf(home, id)).toEqual([]);
  });
});
