// Reads what earlier formats stored. In 1 and 2 a run's role was spread over optional fields of its spec and of its
// orchestration's input, and the core knew two tools by name.

import type { ActivityCall } from "../loop/protocol.js";
import type { LoopState } from "../loop/state.js";
import type { EventBody } from "./events.js";
import {
  type Budgeted,
  type Experiment,
  FROZEN_IN_A_BATCH,
  type Gate,
  type Role,
  START_SHADOW,
  WAKE_SCHEDULER,
} from "./role.js";
import type { RunSpec } from "./spec.js";

interface RoleFlags {
  batch?: Budgeted;
  frozen_files?: string[];
  seed?: { run_id: string };
  fork?: { run_id: string; iteration: number; message?: string };
  experiment?: Omit<Experiment, "shadow_run_id"> & { shadow?: OlderSpec };
  trial?: { kind: "shadow"; of: string } | { kind: "evaluation"; of: string; max_cost_usd: number };
  parent_id?: string;
  gate?: Pick<Gate, "feature_id" | "earlier">;
  grades?: { run_id: string };
}

type OlderSpec = Omit<RunSpec, "role"> &
  RoleFlags & {
    source: { snapshot?: { index: number; task: string } };
    service: { shadow_daily_cost_usd: number };
  };

export type StoredSpec = RunSpec | OlderSpec;

export function upgradeSpec(stored: StoredSpec): RunSpec {
  if ("role" in stored) return stored;
  const { batch, frozen_files, seed, fork, experiment, trial, parent_id, gate, grades, ...spec } = stored;
  const { snapshot, ...source } = spec.source;
  const successor = experiment?.shadow && upgradeSpec(experiment.shadow);
  return { ...spec, source, role: roleOf(stored), ...(successor && { successor }) };
}

function roleOf(spec: OlderSpec): Role {
  const { batch, frozen_files, seed, fork, experiment, trial, parent_id, gate, grades, source } = spec;
  const frozen = frozen_files && FROZEN_IN_A_BATCH;
  // A child had its parent's flags, as far as they held for it too.
  if (parent_id) return { kind: "child", of: parent_id, parent: roleOf({ ...spec, parent_id: undefined }) };
  if (trial?.kind === "shadow")
    return { kind: "shadow", of: trial.of, daily_cost_usd: spec.service.shadow_daily_cost_usd };
  if (trial && source.snapshot) {
    const { index, task: name } = source.snapshot;
    const task = { evaluation: { id: trial.of, max_cost_usd: trial.max_cost_usd }, index, name };
    return grades
      ? { kind: "check", of: grades.run_id, by: { kind: "grader", task } }
      : { kind: "trial", task };
  }
  if (batch && seed && gate) return { kind: "check", of: seed.run_id, by: { kind: "gate", batch, ...gate } };
  if (batch) return seed ? { kind: "review", of: seed.run_id, batch } : { kind: "attempt", batch };
  if (fork || frozen) {
    // Frozen files alone mark the child of an attempt's fork, which never knew where that fork came from.
    const { run_id: of, ...point } = fork ?? { run_id: "", iteration: 0 };
    return { kind: "fork", of, ...point, frozen, judges: seed?.run_id };
  }
  if (!experiment) return { kind: "task" };
  const { shadow, ...decision } = experiment;
  return { kind: "task", experiment: { ...decision, shadow_run_id: shadow?.id ?? null } };
}

type OlderState = Omit<LoopState, "afterwards"> & { batchId?: string; policy: { hasShadow?: boolean } };

/** Orchestrators call this at every replay, so it is pure. */
export function upgradeState(stored: LoopState | OlderState): LoopState {
  if ("afterwards" in stored) return stored;
  const { batchId, runId, policy } = stored;
  const afterwards: ActivityCall[] = [
    ...(batchId ? [{ name: WAKE_SCHEDULER, input: { batchId } }] : []),
    ...(policy.hasShadow ? [{ name: START_SHADOW, input: { runId } }] : []),
  ];
  return { ...stored, afterwards };
}

export function upgradeEvent<Body extends EventBody>(event: Body): Body {
  if (event.type !== "tool_result" || event.is_error) return event;
  if (event.tool === "rollback") return { ...event, reverted: true };
  return event.tool === "request_plan" ? { ...event, wants_plan: true } : event;
}

/** Fills in what no earlier run could have had. Any other field that a saved record lacks, its log has. */
export function upgradeRecord<Saved extends object>(saved: Saved): Saved {
  const isFork = "forked_from" in saved && saved.forked_from !== null;
  const isRevision = "revision" in saved && saved.revision !== null;
  const none = { sandbox_seconds: null, turn: null, from_runs: [], validated: null, queued_messages: [] };
  return {
    ...none,
    ...(!isFork && { follow_up: null }),
    ...(!isRevision && { graded_from: null }),
    ...saved,
  };
}
