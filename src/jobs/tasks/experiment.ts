import { isolated } from "../../config/narrowing.js";
import type { Settings } from "../../config/settings.js";
import { effortOf, variantOf } from "../../config/variants.js";
import type { Workflow } from "../../config/workflows.js";
import { newRunId } from "../../runs/id.js";
import { ensureStarted, type RunControl } from "../../runs/orchestration.js";
import type { Pinning } from "../../runs/pin.js";
import { recordOf } from "../../runs/record.js";
import type { RunSpec } from "../../runs/spec.js";
import { verdictOn } from "../../runs/verdict.js";
import type { JobConfig, Shadowing } from "../config.js";
import { withheldTools } from "../evidence/withheld.js";
import { type Flags, flagOf } from "./flags.js";

/** Makes the spec for one way of running the same job. */
type Pin = (workflow: Workflow) => RunSpec;

/**
 * Asks the flag which variant is live, and draws whether the other shadows this run. Both answers
 * go into the spec, so nothing reads the flag again.
 */
export async function pinExperiment(
  workflow: Workflow & Shadowing,
  pin: Pin,
  config: JobConfig,
  { flags, settings, tools }: { flags: Flags } & Pick<Pinning, "settings" | "tools">,
): Promise<RunSpec> {
  const { shadow } = workflow;
  if (!shadow) return pin(workflow);
  const flag = flagOf(workflow.name);
  const { value, provider, failure } = await flags.read(flag, shadow.live === true, config);
  const candidate = { ...workflow, ...effortOf(shadow.variant) };
  const [live, other] = value ? [candidate, workflow] : [workflow, candidate];

  const spec = pin(live);
  if (value) spec.thinking_level_source = "flag";
  if (failure)
    spec.notices.push(
      `The flag ${flag} could not be read from ${provider}, so workflows.yaml decided. ${failure}`,
    );
  const withheld = withheldTools(workflow, tools);
  if (Math.random() < shadow.share && variantOf(live) !== variantOf(other)) {
    const budget = { max_cost_usd: shadow.max_cost_usd ?? other.max_cost_usd };
    spec.successor = {
      ...pin(isolated({ ...other, ...budget }, settings)),
      id: newRunId(),
      role: { kind: "shadow", of: spec.id, daily_cost_usd: config.service.shadow_daily_cost_usd },
      notices:
        withheld.length > 0 ? [`A shadow has no tool with effects, so it lacks ${withheld.join(", ")}.`] : [],
    };
  }
  const decided_by = failure ? "config" : provider;
  const experiment = {
    flag,
    value,
    decided_by,
    shadow_run_id: spec.successor?.id ?? null,
    ...(spec.successor && withheld.length > 0 && { withheld_tools: withheld }),
  };
  return { ...spec, role: { ...spec.role, kind: "task", experiment } };
}

/** Runs once the real run has ended, so it cannot compete with it. Says whether there is a shadow. */
export async function startShadow(
  { runId }: { runId: string },
  services: RunControl & { settings: Settings },
): Promise<boolean> {
  const { store, settings } = services;
  const real = await store.open(runId);
  const spec = real.spec.successor;
  if (!spec || !["succeeded", "failed"].includes(verdictOn(recordOf(real)))) return false;
  await store.copyInputs(real, spec.id);
  const shadow = await store.create({ ...spec, created_at: new Date().toISOString() });
  if (!settings.exitsSoon) await ensureStarted(services, shadow);
  return true;
}
