// Reads what batches stored in earlier formats.

import { SHIPPED_CONFIG } from "../../config/load.js";
import { readCues } from "../../config/prompts.js";
import { createdAt } from "../../runs/id.js";
import type { PinnedWorkflow } from "../../runs/pin.js";
import type { JobCue } from "../config.js";
import type { AttemptRecord, BatchRecord, FeatureRecord } from "./record.js";

/** A batch in flight starts runs under this release, which need the cues that have been added since. */
export function withTodaysCues(pinned: PinnedWorkflow<JobCue>): PinnedWorkflow<JobCue> {
  if (pinned.prompts.cues.foundation) return pinned;
  const cues = { ...readCues([SHIPPED_CONFIG]), ...pinned.prompts.cues };
  return { ...pinned, prompts: { ...pinned.prompts, cues } };
}

export function upgradeRecord(saved: BatchRecord): BatchRecord {
  const {
    preparation = [],
    checks = [],
    e2e = null,
    sweep = null,
    audit = [],
    next = [],
    report = null,
    delay = null,
  } = saved;
  const upgrade = (feature: FeatureRecord): FeatureRecord => ({
    ...feature,
    details: feature.details ?? [],
    depends_on: feature.depends_on ?? [],
    cause: feature.cause ?? null,
    questions: feature.questions ?? [],
    assumptions: feature.assumptions ?? [],
    attempts: feature.attempts.map((attempt) => upgradeAttempt(attempt, saved)),
  });
  const features = saved.features.map(upgrade);
  return {
    ...saved,
    features,
    preparation: preparation.map(upgrade),
    checks,
    e2e,
    sweep,
    audit,
    next,
    report,
    delay,
  };
}

/** An older record does not say who paid, so an attempt counts for the batch in whose time it began. */
function upgradeAttempt(attempt: AttemptRecord, { created_at }: BatchRecord): AttemptRecord {
  const isOwn = createdAt(attempt.run_id) >= Date.parse(created_at);
  const {
    proof = null,
    cause = null,
    paused = attempt.outcome === null,
    batch_cost_usd = isOwn ? attempt.cost_usd : 0,
  } = attempt;
  return { ...attempt, proof, cause, paused, batch_cost_usd };
}
