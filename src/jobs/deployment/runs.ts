import type { Config } from "../../config/load.js";
import { UserError } from "../../errors.js";
import { newRunId } from "../../runs/id.js";
import { ensureStarted } from "../../runs/orchestration.js";
import type { Run } from "../../runs/run.js";
import { within } from "../../system/time-limit.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import type { JobServices } from "../services.js";
import { problem, type ScriptedRun, type ScriptName } from "./findings.js";
import { judgeFix, judgeQuestions } from "./judge.js";
import { endMark, folderOf } from "./marks.js";
import { describeError, remediesFor } from "./remedies.js";
import { scriptedSpec } from "./scripts.js";

export type CheckServices = JobServices & { workspaces: Workspaces };

/** A run that cannot be started is a finding too. */
export async function startScripted(
  services: CheckServices,
  shipped: Config,
  {
    script,
    limit_seconds,
    requested_by,
  }: { script: ScriptName; limit_seconds: number; requested_by: string },
): Promise<ScriptedRun> {
  const { store, settings, secrets } = services;
  const remedies = remediesFor(settings);
  const id = newRunId();
  let remedy = remedies.storage;
  try {
    return await within(limit_seconds, async () => {
      await store.storage.put(`${folderOf(id)}/started`, "");
      remedy = `The service needs git, and a folder that it can write at SIXPHASE_HOME (${settings.home}).`;
      const spec = await scriptedSpec(services, shipped, { id, script, requested_by });
      remedy = remedies.storage;
      const run = await store.create(spec);
      remedy = remedies.engine;
      await ensureStarted(services, run);
      return judgeScripted(services, run);
    });
  } catch (error) {
    await within(10, () => store.storage.put(endMark(id), "")).catch(() => {}); // It is then removed by its age.
    const verdict = problem(secrets.redact(`A run could not be started. ${describeError(error)}`), remedy);
    return {
      id,
      has_started: false,
      findings: [{ subject: script === "fix" ? "task" : "engine", ...verdict, is_final: true }],
    };
  }
}

export function judgeScripted(
  { settings, workspaces, secrets }: Pick<CheckServices, "settings" | "workspaces" | "secrets">,
  run: Run,
): ScriptedRun {
  const { engine } = remediesFor(settings);
  const findings =
    scriptOf(run) === "fix" ? judgeFix(run, workspaces.sandbox, engine) : judgeQuestions(run, engine);
  return { id: run.id, has_started: run.progress.hasStarted, findings: secrets.redactAll(findings) };
}

/** Hands the run over to the next cleanup. */
export async function endScripted({ store }: Pick<CheckServices, "store">, run: Run): Promise<void> {
  scriptOf(run);
  await store.storage.put(endMark(run.id), "");
}

function scriptOf({ id, spec: { role } }: Run): ScriptName {
  if (role.kind === "deployment_check") return role.script;
  throw new UserError(`Run ${id} is not part of a check of the deployment.`, 409);
}
