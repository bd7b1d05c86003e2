// What becomes of an attempt, and of its batch, once a run has been judged. Called under the board's lock.

import { UserError } from "../../errors.js";
import { newRunId } from "../../runs/id.js";
import type { Run } from "../../runs/run.js";
import { topLevelOf } from "../../workspace/checkouts/source.js";
import type { Batch } from "./batch.js";
import type { Attempt } from "./board.js";
import { basisAt } from "./catch-up.js";
import type { Driving } from "./drive.js";
import { SUSPECTS_THE_START } from "./finding.js";
import type { Failure, Judgement } from "./judge.js";
import type { Feature } from "./list.js";
import { standings } from "./schedule.js";
import type { Surveying } from "./survey.js";

export type Settling = Driving & Surveying;

const MOST_REVIEWS = 3;
const MOST_NEW_ENTRIES = 30;

/** The attempt with a new critic for the same work, if the last one met a fault and another is allowed. */
export function withNextCritic(attempt: Attempt, { kind }: Judgement): Attempt | undefined {
  const lost_reviews = (attempt.lost_reviews ?? 0) + 1;
  return kind === "faulted" && attempt.stage === "critic" && lost_reviews < MOST_REVIEWS
    ? { ...attempt, lost_reviews, runs: { ...attempt.runs, critic: newRunId() } }
    : undefined;
}

/** Brings an attempt to rest after a run that did not pass. */
export function settle(
  batch: Batch,
  feature: Feature,
  attempt: Attempt,
  judgement: Exclude<Judgement, { kind: "passed" }>,
): Promise<void> {
  if (judgement.kind === "failed") return fail(batch, feature, attempt, judgement.failure);
  const { kind, reason } = judgement;
  const { halt, has_faulted } = batch.state;
  // After the coder's stage the attempt stays open, for a later batch to take up.
  const left: Attempt = { ...attempt, outcome: attempt.stage === "coder" ? "interrupted" : null, reason };
  const setAside = { attempt: { ...left, is_set_aside: true } } as const;

  switch (halt ? "interrupted" : kind) {
    case "interrupted":
      return batch.halt(reason, { attempt: left });
    case "cancelled":
      return batch.update({}, setAside);
    case "faulted":
      return has_faulted
        ? batch.halt(`Two features in a row have met a fault. ${reason}`, setAside)
        : batch.update({ has_faulted: true }, setAside);
  }
}

/** The gate's commit becomes the tip. It is on the batch's branch already, or else it is staged. */
export async function passGate(
  services: Surveying,
  batch: Batch,
  feature: Feature,
  attempt: Attempt,
  gate: Run,
): Promise<void> {
  const { tip, staging } = batch.state;
  const { progress, spec } = gate;
  const landed = { commit: progress.finished?.commit ?? tip.commit, tree: progress.checkpoint.tree };
  const touched = topLevelOf(progress.finished?.changed_files ?? []);
  const added = touched.filter((entry) => !batch.entries.includes(entry));
  const state = {
    new_entries: [...(batch.state.new_entries ?? []), ...added].slice(0, MOST_NEW_ENTRIES),
    tip: { ...tip, ...landed },
    last_gated: feature.prepares ? undefined : feature.id,
    has_faulted: undefined,
    catches_up: "last" as const,
    notices: progress.notices,
  };
  if (spec.role.kind === "check" && spec.role.by.kind === "gate" && spec.role.by.staging) {
    const commits = [
      ...(staging?.commits ?? []),
      { ...landed, feature_id: feature.id, is_swept: attempt.has_lost_base },
    ];
    const base = staging?.base ?? { commit: tip.commit, tree: tip.tree };
    return batch.update({ ...state, staging: { base, commits } }, { attempt });
  }

  const accepted: Attempt = { ...attempt, outcome: "accepted" };
  if (!feature.prepares) return batch.update(state, { attempt: accepted });
  try {
    const basis = await basisAt(services, batch, landed, feature);
    await batch.update(state, { attempt: accepted, basis });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    await batch.update({ ...state, halt: { status: "failed", error: error.reason } }, { attempt: accepted });
  }
}

async function fail(batch: Batch, feature: Feature, attempt: Attempt, failure: Failure): Promise<void> {
  const outcome = attempt.has_lost_base && failure.outcome === "gate_failed" ? "conflict" : failure.outcome;
  const failed: Attempt = { ...attempt, ...failure, outcome };
  const alike = failure.suspicion ? attemptsAlike(batch, feature, failed) : [];
  if (alike.length === 0) return batch.board.record({ attempt: failed });

  const lead =
    failure.suspicion === SUSPECTS_THE_START
      ? `Feature ${feature.id} keeps failing on something that failed before it too, as any feature would. Mend that first.`
      : "The e2e command has never passed, and fails in the same words whatever the feature. Mend it first.";
  await batch.halt(`${lead}\n${failure.cause ?? failure.reason}`, {
    attempts: alike.map((one) => ({ ...one, outcome: "interrupted" })),
  });
}

/**
 * The attempts to give back, once it is clear that they failed on what would fail any feature. What failed before the
 * work shows that when one feature runs out. A command that only ever says the same thing takes two.
 */
function attemptsAlike({ spec, board, state }: Batch, feature: Feature, failed: Attempt): Attempt[] {
  const all = standings(spec, board);
  const histories = all.map((one) =>
    one.feature.id === feature.id ? [...one.failures, failed] : one.failures,
  );
  const isAlike = ({ suspicion }: Attempt): boolean => suspicion === failed.suspicion;
  const exhausted = histories.filter(
    (failures) => failures.length >= spec.limits.max_attempts && failures.every(isAlike),
  );
  const isStart = failed.suspicion === SUSPECTS_THE_START;
  const isClear = (isStart && state.halt) || exhausted.length >= (isStart ? 1 : 2);
  return isClear ? histories.flat().filter(isAlike) : [];
}
