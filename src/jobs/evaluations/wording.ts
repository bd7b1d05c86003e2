// What the terminal and the page both say of an evaluation. The page imports this, so it must not load zod.

import type { EvaluationRecord, VariantResult } from "./record.js";

export const percent = (share: number): string => `${Math.round(100 * share)}%`;

/** How many trials resuming would run. */
export function trialsLeft({ results }: Pick<EvaluationRecord, "results">): number {
  return results.reduce((sum, { errors, unfinished }) => sum + errors + unfinished, 0);
}

/** "Completed" says only that no trial is waiting to start, so it never stands alone if some could not be run. */
export function describeStatus(record: Pick<EvaluationRecord, "status" | "results">): string {
  const left = record.status === "completed" ? trialsLeft(record) : 0;
  return left > 0
    ? `completed, but ${left} ${left === 1 ? "trial has" : "trials have"} no result`
    : record.status;
}

/** Why a rate is not the share of trials that passed. Undefined if it is. */
export function explainRate({ pass_rate, passed, failed, tasks }: VariantResult): string | undefined {
  if (pass_rate === null) return undefined;
  const [byTask, byTrial] = [percent(pass_rate), percent(passed / (passed + failed))];
  if (byTask === byTrial) return undefined;
  return `${byTask} is the mean over ${tasks} tasks, each of which counts once however many of its trials were graded. By trial it would be ${byTrial}.`;
}
