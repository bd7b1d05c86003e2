import { UserError } from "../../errors.js";
import { newRunId } from "../../runs/id.js";
import { ledgerOfEvaluation } from "../../runs/role.js";
import type { Run } from "../../runs/run.js";
import type { RunSpec } from "../../runs/spec.js";
import { DamagedError, orDamage } from "../../storage/damage.js";
import { GitError } from "../../workspace/git/git.js";
import { describeFault, driveRun, type LiveJob, type Scheduler } from "../scheduler.js";
import { agentSpec, graderSpec } from "./briefs.js";
import { withTrueEnding } from "./ending.js";
import { afterWork, gradeOf, judgeWork } from "./judge.js";
import type { Trial } from "./record.js";
import { closeSnapshot } from "./snapshots.js";
import { type Evaluation, type EvaluationServices, taskIn } from "./store.js";

/** A wrong key or an empty account would otherwise fail every trial in turn. */
const MOST_MODEL_ERRORS_IN_A_ROW = 3;

class UnusableTask extends Error {}

export const evaluationScheduler: Scheduler<EvaluationServices> = {
  orchestrator: "evaluation",
  activity: "advanceEvaluation",
  withLock: (id, services, work) =>
    services.evaluations.withLock(id, (evaluation) =>
      work(evaluation.status === "running" ? liveJob(evaluation, services) : undefined),
    ),
};

function liveJob(evaluation: Evaluation, services: EvaluationServices): LiveJob {
  return {
    takeRound: () => takeRound(services, evaluation),
    recordFault: (error) => services.evaluations.save({ ...evaluation, error }),
    status: async () => ({
      phase: "trials",
      iteration: evaluation.trials.filter(({ run_id }) => run_id).length,
      cost_usd: await services.budgets.spentFrom(ledgerOfEvaluation(evaluation.id)),
    }),
  };
}

async function takeRound(services: EvaluationServices, evaluation: Evaluation): Promise<boolean> {
  const { trials, parallel } = evaluation;
  if (!evaluation.halt) evaluation.error = null;
  const underWay = (): Trial[] => trials.filter(isUnderWay);
  const touched = underWay();
  for (const trial of touched) await moveOn(services, evaluation, trial);

  for (const trial of trials.filter(({ status }) => status === "pending")) {
    if (evaluation.halt || underWay().length >= parallel) break;
    touched.push(Object.assign(trial, { status: "running", run_id: newRunId() } satisfies Partial<Trial>));
    await moveOn(services, evaluation, trial);
  }
  for (const { task } of touched) {
    if (underWay().some((other) => other.task === task)) continue;
    await closeSnapshot(services.settings, taskIn(evaluation, task));
  }

  const hasEnded = underWay().length === 0;
  if (hasEnded) {
    evaluation.status = evaluation.halt ?? "completed";
    evaluation.finished_at = new Date().toISOString();
  }
  await services.evaluations.save(withTrueEnding(evaluation));
  return hasEnded;
}

/** Takes a trial as far as it goes without waiting. */
async function moveOn(services: EvaluationServices, evaluation: Evaluation, trial: Trial): Promise<void> {
  while (isUnderWay(trial)) {
    const run = await currentRun(services, evaluation, trial);
    if (run instanceof DamagedError) return giveUp(trial, run);
    if (!run?.progress.finished) return;
    if (trial.status === "grading") Object.assign(trial, gradeOf(run));
    else await takeWork(services, evaluation, trial, run);
  }
}

/** It says nothing of the variant, and `resume` takes the trial up again. */
function giveUp(trial: Trial, { reason }: DamagedError): void {
  Object.assign(trial, { status: "error", reason } satisfies Partial<Trial>);
}

async function takeWork(
  services: EvaluationServices,
  evaluation: Evaluation,
  trial: Trial,
  run: Run,
): Promise<void> {
  const { id, tasks, max_cost_usd } = evaluation;
  const task = await orDamage(services.evaluations.task(id, tasks.indexOf(trial.task)));
  if (task instanceof DamagedError) return giveUp(trial, task);
  const { role } = run.spec;
  const capThen = role.kind === "trial" ? role.task.evaluation.max_cost_usd : max_cost_usd;
  const judgement = judgeWork(run, capThen - (await services.budgets.spentFrom(ledgerOfEvaluation(id))));
  const isModelError = run.progress.finished?.stop_reason === "model_error";
  evaluation.model_errors_in_a_row = isModelError ? evaluation.model_errors_in_a_row + 1 : 0;

  if (judgement.kind === "finished") {
    trial.work = judgement.work;
    Object.assign(trial, afterWork(task, run, services.secrets));
  } else if (judgement.kind === "capped" && capThen < max_cost_usd) {
    // The cap was raised while the run was under way.
    Object.assign(trial, { status: "pending", run_id: undefined });
  } else {
    Object.assign(trial, {
      status: judgement.kind === "error" ? "error" : "cut_off",
      reason: judgement.reason,
    });
    const mustStop =
      judgement.kind === "capped" || evaluation.model_errors_in_a_row >= MOST_MODEL_ERRORS_IN_A_ROW;
    if (mustStop && !evaluation.halt) Object.assign(evaluation, { halt: "stopped", error: judgement.reason });
  }
}

/** The run of the trial's stage. Undefined if the task's repository is in the way. */
async function currentRun(
  services: EvaluationServices,
  evaluation: Evaluation,
  trial: Trial,
): Promise<Run | DamagedError | undefined> {
  const [idField, specOf] =
    trial.status === "grading" ? (["grader_id", graderSpec] as const) : (["run_id", agentSpec] as const);
  const pin = async (): Promise<RunSpec> => {
    await services.evaluations.save(evaluation);
    return specOf(services, evaluation, trial).catch((error) => {
      const isTheTasks =
        error instanceof UserError || error instanceof GitError || error.name === "AbortError";
      throw isTheTasks ? new UnusableTask(describeFault(error, services.secrets)) : error;
    });
  };
  try {
    return await driveRun(services, trial[idField] ?? "", {
      pin,
      isCancelled: evaluation.halt === "cancelled",
    });
  } catch (error) {
    if (!(error instanceof UnusableTask)) throw error;
    const reason = `The task's files could not be made ready. ${error.message}`;
    Object.assign(trial, { status: "error", reason, [idField]: undefined });
    return undefined;
  }
}

function isUnderWay({ status }: Trial): boolean {
  return status === "running" || status === "grading";
}
