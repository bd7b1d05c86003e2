import { newRunId } from "../../runs/id.js";
import { recordOf } from "../../runs/record.js";
import type { Run } from "../../runs/run.js";
import { verdictOn } from "../../runs/verdict.js";
import type { Secrets } from "../../safety/guards/secrets.js";
import { firstLine } from "../../text.js";
import { findMismatch } from "./expected.js";
import type { Trial } from "./record.js";
import type { PinnedTask } from "./store.js";

export type Judgement =
  | { kind: "finished"; work: NonNullable<Trial["work"]> }
  | { kind: "capped" | "cancelled" | "error"; reason: string };

/** Whether an agent's run ended for reasons of its own, so that its work says something about its variant. */
export function judgeWork(run: Run, dollarsLeft: number): Judgement {
  const record = recordOf(run);
  const { stop_reason, iterations, created_at, finished_at } = record;
  const reason = firstLine(record.error ?? `The run ended as "${stop_reason}".`, 500);
  if (record.shared_cap) return { kind: "capped", reason };
  if (stop_reason === "cancelled") return { kind: "cancelled", reason };
  if (verdictOn(record) === "infrastructure") return { kind: "error", reason };

  // Before a cap refuses a call, it shortens replies. One that was cut short for that is not the variant's fault.
  const wasSqueezed = run.events.some(
    (event) =>
      event.type === "model_call" &&
      event.stop_reason === "max_tokens" &&
      (event.cost_usd ?? 0) > dollarsLeft,
  );
  if (wasSqueezed && stop_reason !== "answered")
    return {
      kind: "capped",
      reason: "The evaluation cap left too little for a whole reply. Resume it under a higher one.",
    };

  const seconds = (Date.parse(finished_at ?? created_at) - Date.parse(created_at)) / 1000;
  const work = {
    stop_reason: String(stop_reason),
    cost_usd: record.cost_usd ?? 0,
    seconds,
    iterations,
    verified: record.verified === true,
  };
  return { kind: "finished", work };
}

/** Where a trial stands once its agent has finished. Only commands need a grader's run. */
export function afterWork(
  { expected, hidden_checks = [] }: PinnedTask,
  run: Run,
  secrets: Secrets,
): Pick<Trial, "status" | "reason" | "grader_id"> {
  const mismatch = expected !== undefined && findMismatch(expected, recordOf(run));
  if (mismatch) return { status: "failed", reason: secrets.redact(mismatch) };
  if (hidden_checks.length > 0) return { status: "grading", grader_id: newRunId() };
  return expected === undefined
    ? { status: "ungraded", reason: "The task has no hidden checks." }
    : { status: "passed" };
}

/** What a grader's run says of its trial. */
export function gradeOf({ progress }: Run): Pick<Trial, "status" | "reason"> {
  const { finished, verifications, notices } = progress;
  const verdict = verifications.at(-1);
  const reason = notices.at(-1);
  if (verdict) return verdict.passed ? { status: "passed" } : { status: "failed", reason };
  if (finished?.stop_reason === "answered") return { status: "ungraded", reason };
  if (finished?.stop_reason === "cancelled")
    return { status: "cut_off", reason: "The grading was cancelled." };
  return { status: "error", reason: firstLine(finished?.error ?? "The grading failed.", 500) };
}
