import type { EvaluationRecord } from "./record.js";

type Ending = Pick<EvaluationRecord, "status" | "error" | "trials">;

/** One that came to the end of its trials without running any has measured nothing, and has not completed. */
export function withTrueEnding<T extends Ending>(evaluation: T): T {
  const { status, trials } = evaluation;
  const [first] = trials;
  if (
    status !== "completed" ||
    !first ||
    !trials.every((one) => one.status === "error" || one.status === "cut_off")
  )
    return evaluation;
  return { ...evaluation, status: "stopped", error: `No trial has a result. ${first.reason ?? ""}`.trim() };
}
