import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { assemble } from "../../app.js";
import { type Config, findWorkflow } from "../../config/load.js";
import type { Settings } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import { checkTree } from "../../proof/check-tree.js";
import type { EventBody } from "../../runs/events.js";
import { newRunId } from "../../runs/id.js";
import { ownerOf } from "../../runs/owner.js";
import { pinWorkflow, specFor } from "../../runs/pin.js";
import type { Run } from "../../runs/run.js";
import type { Secrets } from "../../safety/guards/secrets.js";
import { DiskStorage } from "../../storage/disk.js";
import { load } from "../../system/lazy.js";
import { clip } from "../../text.js";
import type { Inspection } from "../../workspace/checkouts/source.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import { filesOf } from "../../workspace/recipes/profile.js";
import { adviseOn } from "./advice.js";
import { testsInCi } from "./ci-tests.js";
import type { Finding } from "./finding.js";

/** Runs the setup and the checks just as a `coder` run would, with a log that is thrown away. */
export async function* tryChecks(
  found: Inspection,
  config: Config,
  settings: Settings,
): AsyncGenerator<Finding> {
  const folder = await mkdtemp(join(tmpdir(), "sixphase-"));
  const parts = assemble(settings, new DiskStorage(folder), async () => {});
  const { store, workspaces, secrets, tools } = await load(parts, [
    "store",
    "workspaces",
    "secrets",
    "tools",
  ]);
  const pinned = await pinWorkflow(findWorkflow(config, "coder"), config, { settings, secrets });
  const run = await store.create(
    specFor(pinned, { ...found, id: newRunId(), role: { kind: "task" }, task: "" }, tools),
  );
  try {
    const { missing } = workspaces.sandbox;
    if (missing) yield { subject: "checks", status: "problem", detail: `Nothing was run. ${missing}` };
    else yield* tryIn(run, workspaces, found, secrets);
  } finally {
    await workspaces.remove(run.id);
    await workspaces.release(ownerOf(run)).catch(() => {}); // It times out by itself.
    await rm(folder, { recursive: true, force: true });
  }
}

async function* tryIn(
  run: Run,
  workspaces: Workspaces,
  found: Inspection,
  secrets: Secrets,
): AsyncGenerator<Finding> {
  const { signal } = new AbortController();
  const events: EventBody[] = [];
  let inCi: string[] = [];
  const problem = (subject: string, text: string): Finding => {
    const isSetUp = events.every((event) => event.type !== "setup" || event.passed);
    const outcome = isSetUp ? "passed" : subject === "setup" ? "failed" : "left out";
    const detail = `${clip(secrets.redact(text), 4000)}\n${adviseOn(text, found, outcome, inCi)}`;
    return { subject, status: "problem", detail };
  };

  let startedAt = Date.now();
  const lap = (): string => {
    const seconds = (Date.now() - startedAt) / 1000;
    startedAt = Date.now();
    return `${seconds.toFixed(1)} s`;
  };
  const tree = await workspaces
    .open(ownerOf(run), signal)
    .then(async (checkout) => {
      inCi = await testsInCi(await filesOf(checkout.history.git, found.source.tree));
      return checkTree(
        {
          run,
          checkout,
          secrets,
          signal,
          emit: (event) => events.push(event),
          mayAddPackages: () => true,
        },
        { checks: [] },
      );
    })
    .catch(messageOf);
  for (const detail of run.progress.notices) yield { subject: "setup", status: "warning", detail };
  if (typeof tree === "string") return yield problem("setup", tree);
  const setup = events.findLast((event) => event.type === "setup");
  const took = lap();
  if (setup?.passed)
    yield {
      subject: "setup",
      status: "ok",
      detail: `${setup.command} (${took}${setup.cached ? ", from the cache" : ""})`,
    };

  const { checks } = run.progress.profile;
  if (checks.length === 0) yield problem("checks", "There is no check that can run here.");
  for (const command of checks) {
    const { passed, report } = await tree.also([{ command }]);
    const detail = `${command} (${lap()})`;
    yield passed ? { subject: "check", status: "ok", detail } : problem("check", report);
  }
}
