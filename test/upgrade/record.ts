// Records the data folder that this version leaves when it is killed: npm run fixtures:record
// A folder is never recorded twice. It stands for data that users have.

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LOOP_VERSION } from "../../src/loop/state.js";
import { FORMAT } from "../../src/storage/format.js";
import { hanging, say, use } from "../stand-in/replies.js";
import { ACCEPT, reject, startBatch } from "../support/features.js";
import { BUGGY, FIX, git, repoWith } from "../support/files.js";
import { PROJECT, until } from "../support/process.js";
import { startRevision } from "../support/revisions.js";
import { StartedRun, useService } from "../support/service.js";
import { copyReplacing, FIXTURES, REPO_PLACEHOLDER } from "./folder.js";
import { CONFIG, FEATURE_FILES, SCENARIOS } from "./scenarios.js";

const service = useService(CONFIG);

async function runUntilItWaits(
  { replies, request, until: event, messageDuring, isForked, isRevised, isFollowedUp },
  repo,
) {
  let run;
  let isHanging = false;
  const scripted = (phase) => async (sent, index) => {
    if (phase === "action" && index === messageDuring) await run.post("messages", { text: "A message" });
    const entry = Array.isArray(replies[phase]) ? replies[phase][index] : replies[phase];
    isHanging ||= entry === hanging;
    return typeof entry === "function"
      ? entry(sent, index)
      : (entry ?? { content: [{ type: "text", text: "Done." }] });
  };
  run = await service.start(
    Object.fromEntries(Object.keys(replies).map((phase) => [phase, scripted(phase)])),
    { repo, ...request },
  );
  await (event ? run.seen(event) : until(() => isHanging));
  if (isRevised) return reviseUntilItWaits(run);
  if (isFollowedUp) return carryOnUntilItWaits(run, "revise", { text: "Take another turn." });
  return isForked ? carryOnUntilItWaits(run, "fork", { message: "Once more." }) : run;
}

async function carryOnUntilItWaits(parent, way, request) {
  const script = service.model.scriptAfter(parent.script, { action: hanging });
  const { id } = await (await parent.post(way, request)).json();
  await until(() => script.of("action")[0]);
  return new StartedRun(service, id, script, parent.repo);
}

async function reviseUntilItWaits(earlier) {
  const edit = use("edit_file", { path: "add.sh", old_text: "\n", new_text: " # adds\n" });
  const run = await startRevision(earlier, "Explain it", edit, hanging);
  await until(() => run.script.of("action")[1]);
  return run;
}

async function runBatchUntilItWaits(repo) {
  const verdicts = { A: [ACCEPT], B: [reject("Not yet."), hanging] };
  const action = ({ headers, text, results }) => {
    if (headers["x-sixphase-workflow"] === "critic") return verdicts[text.match(/Feature (\w):/)[1]].shift();
    return results.length > 0 ? say("Built.") : FIX;
  };
  service.model.script({ action }).marker = "[the batch]";
  const id = await startBatch(service, { repo });
  await until(
    async () =>
      (await service.get(`features/${id}`)).features[0].attempts[0]?.stage === "gate" &&
      verdicts.B.length === 0,
  );
}

test("records a data folder with runs in flight", async () => {
  const target = join(FIXTURES, `format-${FORMAT}-loop-${LOOP_VERSION}`);
  expect(existsSync(target), `${target} has been recorded already`).toBe(false);

  const repo = repoWith({ ...BUGGY, ...FEATURE_FILES });
  await runBatchUntilItWaits(repo);
  const child = Object.assign(service.model.script({ action: hanging }), { marker: "[the child]" });
  const runs = await Promise.all(Object.values(SCENARIOS).map((scenario) => runUntilItWaits(scenario, repo)));
  await until(() => child.of("action")[0]);
  const manifest = [];
  for (const [index, [name, { callsLeft }]] of Object.entries(SCENARIOS).entries()) {
    const { id, record, events } = await runs[index].refresh();
    manifest.push({ name, id, callsLeft, record, events: events.map(({ type }) => type).join(" ") });
  }
  await service.stop();

  copyReplacing(
    service.env.SIXPHASE_HOME,
    join(target, "home"),
    [repo, REPO_PLACEHOLDER],
    [service.configFolder, "/"],
    [PROJECT, "/PROJECT"],
  );
  const revised = manifest.flatMap(({ record }) => record.revision?.branch ?? []);
  git(repo, "bundle", "create", join(target, "repository.bundle"), "HEAD", "main", ...revised);
  writeFileSync(
    join(target, "runs.json"),
    `${JSON.stringify(manifest, null, 2).replaceAll(repo, REPO_PLACEHOLDER)}\n`,
  );
});
