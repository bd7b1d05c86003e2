import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { LOOP_VERSION } from "../../src/loop/state.js";
import { FORMAT } from "../../src/storage/format.js";
import { ACCEPT, batchEnded, history } from "../support/features.js";
import { folderWith, git } from "../support/files.js";
import { cli, environment } from "../support/process.js";
import { KEY, Service, StartedRun, serveEmbedded, useModel } from "../support/service.js";
import { copyReplacing, FIXTURES, filesIn, REPO_PLACEHOLDER } from "./folder.js";

// Older runs keep the cue for a plan under four headings, which their histories show that their model took.
const model = Object.assign(useModel(), { guardsReasoning: false });
const CURRENT = `format-${FORMAT}-loop-${LOOP_VERSION}`;
const runsOf = (version) => JSON.parse(readFileSync(join(FIXTURES, version, "runs.json"), "utf8"));

function restore(version) {
  const repo = folderWith();
  git(repo, "clone", "-q", join(FIXTURES, version, "repository.bundle"), ".");
  git(repo, "fetch", "-q", "origin", "refs/heads/sixphase/*:refs/heads/sixphase/*");
  const config = folderWith({ "service.yaml": "retention_days: false" });
  const env = environment(model, { SIXPHASE_KEY: KEY, SIXPHASE_CONFIG: config, UPGRADED: "yes" });
  copyReplacing(join(FIXTURES, version, "home"), env.SIXPHASE_HOME, [REPO_PLACEHOLDER, repo]);
  return { repo, env };
}

test("there is a recorded data folder for the current versions", () => {
  expect(readdirSync(FIXTURES)).toContain(CURRENT);
});

describe.each(readdirSync(FIXTURES))("data from %s", (version) => {
  const service = new Service();
  const scripts = new Map();
  let batchScript;
  let repo;
  beforeAll(async () => {
    batchScript = Object.assign(model.script({ action: ACCEPT }), { marker: "[the batch]" });
    const restored = restore(version);
    repo = restored.repo;
    for (const { id, record } of runsOf(version))
      scripts.set(id, Object.assign(model.script(), { marker: record.task }));
    Object.assign(service, await serveEmbedded(restored.env));
  });

  test.concurrent("a feature batch ends with its history whole, repeating no attempt", async () => {
    const [id] = readdirSync(join(FIXTURES, version, "home/batches"));
    const { features } = await batchEnded(service, id);
    expect(features.map(history)).toEqual([["low accepted"], ["low rejected", "med accepted"]]);
    expect(batchScript.requests.map(({ phase }) => phase)).toEqual(["action", "summary"]);
    expect(git(repo, "show", "sixphase/features:feature_list.json")).not.toContain("false");
  });

  test.concurrent.each(runsOf(version))(
    "a run stopped $name ends verified, repeating nothing",
    async (before) => {
      const run = await new StartedRun(service, before.id).finished();
      const { record, events } = run;

      expect(record).toMatchObject({ status: "completed", verified: true, task: before.record.task });
      expect(record.proof).toEqual(
        Number(version.split("-")[1]) < 4 ? null : expect.objectContaining({ grade: "proven" }),
      );
      expect(
        events
          .map(({ type }) => type)
          .join(" ")
          .startsWith(before.events),
      ).toBe(true);
      expect(scripts.get(before.id).requests.map(({ phase }) => phase)).toEqual(before.callsLeft);
      expect(await run.diff()).toContain("+echo $(($1 + $2))");
      const origin = record.forked_from?.run_id ?? record.revision?.first ?? record.turn?.first ?? record.id;
      const { members } = await service.get(`runs/${origin}/family`);
      expect(members.map((member) => member.run.id)).toContain(record.id);
      if (before.record.stop_reason) expect(record).toMatchObject({ ...before.record, repo });
      else if (!record.repo) expect(record.turn).toEqual(before.record.turn);
      else expect(git(repo, "show", `${record.branch}:add.sh`)).toContain("+");
    },
  );
});

describe.concurrent("data that this version cannot use is refused clearly and left intact", {
  tags: "slow",
}, () => {
  const [finished, inFlight] = runsOf(CURRENT);
  const contents = (home) =>
    filesIn(home)
      .filter((path) => !/\/(workspaces|spend)\//.test(path))
      .map((path) => [path, readFileSync(path, "latin1")]);

  function restoreWith(pathPart, oldText, newText) {
    const { env } = restore(CURRENT);
    for (const path of filesIn(env.SIXPHASE_HOME).filter(
      (name) => name.includes(pathPart) && /\.jsonl?$/.test(name),
    )) {
      writeFileSync(path, readFileSync(path, "utf8").replaceAll(oldText, newText));
    }
    return { env, before: contents(env.SIXPHASE_HOME) };
  }

  test("a run in a newer format", async () => {
    const { env, before } = restoreWith(finished.id, `"format":${FORMAT}`, `"format":${FORMAT + 1}`);
    expect(await cli(["show", finished.id], env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("newer Sixphase"),
    });
    const list = await cli(["list"], env);
    expect([list.stdout, list.stderr]).toEqual([
      expect.stringContaining(inFlight.id),
      expect.stringContaining("newer Sixphase"),
    ]);
    expect((await cli(["prune", "--older-than", "0"], env)).stdout).not.toContain(finished.id);
    const its = (files) => files.filter(([path]) => path.includes(finished.id));
    expect(its(before)).not.toEqual([]);
    expect(its(contents(env.SIXPHASE_HOME))).toEqual(its(before));
  });

  test.each([
    ["a history in a newer format", `"format":${FORMAT}`, `"format":${FORMAT + 1}`, "newer Sixphase"],
    [
      "a history of a newer loop",
      `"version":${LOOP_VERSION}`,
      `"version":${LOOP_VERSION + 1}`,
      "newer Sixphase",
    ],
    [
      "a history whose steps this code would not take",
      '"Name":"critique"',
      '"Name":"renamed"',
      'has "renamed" as step',
    ],
  ])("%s", async (_name, oldText, newText, message) => {
    const { env, before } = restoreWith(`instances/${inFlight.id}`, oldText, newText);
    const { code, stderr } = await cli(["resume", inFlight.id], env);
    expect(code).not.toBe(0);
    expect(stderr).toContain(message);
    const withoutWakeUps = contents(env.SIXPHASE_HOME).filter(([path]) => !path.includes("/mailboxes/"));
    expect(withoutWakeUps).toEqual(before);
  });
});
