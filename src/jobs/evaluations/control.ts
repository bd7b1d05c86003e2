import { setTimeout as sleep } from "node:timers/promises";
import type { DurableClient } from "durable-functions";
import { FieldError, UserError } from "../../errors.js";
import { newRunId } from "../../runs/id.js";
import { LeftForProgram } from "../../runs/left-for-program.js";
import { isStillOrchestrating } from "../../runs/orchestration.js";
import { ledgerOfEvaluation } from "../../runs/role.js";
import type { RunSpec } from "../../runs/spec.js";
import { unlessDamaged } from "../../storage/damage.js";
import { dollars } from "../../text.js";
import { advanceSoon, callOffRuns } from "../scheduler.js";
import { evaluationScheduler } from "./advance.js";
import type { Trial } from "./record.js";
import type { Evaluation, EvaluationServices } from "./store.js";

type Services = Pick<EvaluationServices, "evaluations" | "durable" | "store" | "budgets">;

export interface Resuming {
  /** What the pinned work needs and this process lacks. */
  lackOf(pinned: Pick<RunSpec, "workflow" | "models">): string | undefined;
}

const CLOSES_WITHIN_MS = 30_000;

/** Makes sure that an evaluation is being worked on. One that has ended takes up the trials that it left. */
export function resumeEvaluation(
  { evaluations, durable, budgets, lackOf }: Services & Resuming,
  id: string,
  cap?: number,
): Promise<void> {
  return evaluations.withLock(id, async (evaluation) => {
    const { status, halt, max_cost_usd } = evaluation;
    if (status === "completed" && !evaluation.trials.some(isInterrupted)) return;
    const isEnding = status === "running" && halt === "cancelled";
    const spec = isEnding ? undefined : await unlessDamaged(evaluations.spec(id));
    const lack = spec && lackOf(spec.pinned);
    if (lack) throw new LeftForProgram(id, lack);
    // Runs under way keep the cap that they started with.
    if (status === "running" && cap !== undefined && cap < max_cost_usd) {
      throw new UserError(
        `${id} is under way with a cap of $${max_cost_usd}. To lower it, first cancel it.`,
        409,
        { inTerminal: `The command is: sixphase cancel ${id}` },
      );
    }
    if (status !== "running" && cap !== undefined) {
      const spent = await budgets.spentFrom(ledgerOfEvaluation(id));
      if (cap <= spent)
        throw new FieldError(
          "max_cost_usd",
          `A cap of $${cap} leaves nothing to spend, since it includes the ${dollars(spent)} that this evaluation has spent. Give a higher one.`,
        );
    }
    if (status !== "running") await closed(durable, id);
    if (status !== "running" || (halt === "stopped" && cap !== undefined)) reopen(evaluation);
    await evaluations.save({ ...evaluation, max_cost_usd: cap ?? max_cost_usd });
    await advanceSoon(durable, evaluationScheduler, id);
  });
}

export function cancelEvaluation(
  { evaluations, durable, store }: Services,
  id: string,
  by: string,
): Promise<void> {
  return evaluations.withLock(id, async (evaluation) => {
    if (evaluation.status !== "running") throw new UserError(`The evaluation ${id} has ended.`, 409);
    await evaluations.save({ ...evaluation, halt: "cancelled", cancelled_by: evaluation.cancelled_by ?? by });
    const working = evaluation.trials
      .filter(({ status }) => status === "running")
      .map(({ run_id }) => run_id);
    await callOffRuns(store, working);
    await advanceSoon(durable, evaluationScheduler, id);
  });
}

function isInterrupted({ status }: Trial): boolean {
  return status === "error" || status === "cut_off";
}

/** Trials that met an error go last, so that they cannot keep the rest from starting. */
function reopen(evaluation: Evaluation): void {
  const trials = evaluation.trials
    .toSorted((a, b) => Number(a.status === "error") - Number(b.status === "error"))
    .map((trial) => (isInterrupted(trial) ? takenUp(trial) : trial));
  const fresh = {
    status: "running",
    halt: undefined,
    cancelled_by: null,
    error: null,
    finished_at: null,
  } as const;
  Object.assign(evaluation, { ...fresh, trials, model_errors_in_a_row: 0 } satisfies Partial<Evaluation>);
}

/** Work that was paid for and finished is kept, and only graded again. */
function takenUp({ task, variant, repeat, run_id, work }: Trial): Trial {
  return work
    ? { task, variant, repeat, run_id, work, status: "grading", grader_id: newRunId() }
    : { task, variant, repeat, status: "pending" };
}

/** An orchestration outlives its last round by a moment, in which it would ignore a wake-up. */
async function closed(durable: DurableClient, id: string): Promise<void> {
  for (
    const deadline = performance.now() + CLOSES_WITHIN_MS;
    await isStillOrchestrating(durable, id);
    await sleep(100)
  ) {
    if (performance.now() > deadline)
      throw new UserError(`${id} is still closing. Resume it again in a moment.`, 409, {
        inTerminal: `The command is: sixphase resume ${id}`,
      });
  }
}
