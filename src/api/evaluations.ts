import * as control from "../jobs/evaluations/control.js";
import type { EvaluationRecord, Prediction, Trial } from "../jobs/evaluations/record.js";
import { resultsOf } from "../jobs/evaluations/results.js";
import { startEvaluation as start } from "../jobs/evaluations/start.js";
import type { Evaluation } from "../jobs/evaluations/store.js";
import { cancelDamagedJob } from "../jobs/scheduler.js";
import type { Budgets } from "../models/budgets.js";
import { type Delay, oldestDelay } from "../runs/delay.js";
import { ledgerOfEvaluation } from "../runs/role.js";
import type { RunStore } from "../runs/store.js";
import { DamagedError, orDamage, unlessDamaged } from "../storage/damage.js";
import { Unreadable } from "../storage/unreadable.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";

export const startEvaluation = handle(ROUTES.startEvaluation, "all", async ({ body, caller }, platform) => ({
  id: await start({ ...body, requested_by: caller.name }, platform),
}));

export const listEvaluations = handle(
  ROUTES.listEvaluations,
  ["evaluations", "budgets", "store"],
  async ({ query }, { evaluations, budgets, store }) => {
    const { names, next } = await evaluations.page({ limit: query.limit, from: query.cursor });
    const unreadable = new Unreadable();
    const records = await Promise.all(
      names.map((id) =>
        unreadable.skip(evaluations.find(id).then((found) => found && recordOf(found, budgets, store))),
      ),
    );
    const summaries = records
      .filter((record) => record !== undefined)
      .map(({ trials: _, ...summary }) => summary);
    return { evaluations: summaries, next, ...unreadable.field };
  },
);

export const getEvaluation = handle(
  ROUTES.getEvaluation,
  ["evaluations", "budgets", "store"],
  async ({ params: { id } }, { evaluations, budgets, store }) => {
    const record = await recordOf(await evaluations.open(id), budgets, store);
    const damage = await store.engineDamage(id);
    return damage
      ? { ...record, needs_resume: true as const, notices: [...record.notices, damage.reason] }
      : record;
  },
);

/** A run that changed nothing predicts an empty patch. One that never finished predicts nothing. */
export const getPredictions = handle(
  ROUTES.getPredictions,
  ["evaluations", "store"],
  async ({ params, query: { variant, repeat } }, { evaluations, store }) => {
    const { trials } = await evaluations.open(params.id);
    const predictions: Prediction[] = [];
    for (const { task, run_id, work, ...trial } of trials) {
      if (!run_id || !work || trial.variant !== variant || trial.repeat !== repeat) continue;
      const model_patch = String((await store.artifact(run_id, "patch")) ?? "");
      predictions.push({ instance_id: task, model_name_or_path: `sixphase-${variant}`, model_patch });
    }
    return { predictions };
  },
);

export const resumeEvaluation = handle(
  ROUTES.resumeEvaluation,
  "all",
  async ({ params: { id }, body }, platform) => {
    await control.resumeEvaluation(platform, id, body.max_cost_usd);
    return { id };
  },
);

export const cancelEvaluation = handle(
  ROUTES.cancelEvaluation,
  "all",
  async ({ params: { id }, caller }, platform) => {
    const damage = await orDamage(control.cancelEvaluation(platform, id, caller.name));
    if (damage instanceof DamagedError) await cancelDamagedJob(platform, id);
    return { id };
  },
);

async function recordOf(
  evaluation: Evaluation,
  budgets: Budgets,
  store: RunStore,
): Promise<EvaluationRecord> {
  const { id, name, workflow, status, error, max_cost_usd, variants, trials, notices } = evaluation;
  return {
    id,
    name,
    requested_by: evaluation.requested_by ?? null,
    cancelled_by: evaluation.cancelled_by ?? null,
    workflow,
    status,
    error,
    delay: await delayOf(trials, store),
    cost_usd: await budgets.spentFrom(ledgerOfEvaluation(id)),
    max_cost_usd,
    ...resultsOf(variants, trials),
    trials,
    notices,
    created_at: evaluation.created_at,
    finished_at: evaluation.finished_at,
  };
}

async function delayOf(trials: readonly Trial[], store: RunStore): Promise<Delay | null> {
  const ids = trials.flatMap(
    ({ status, run_id, grader_id }) =>
      (status === "running" && run_id) || (status === "grading" && grader_id) || [],
  );
  const runs = await Promise.all(ids.map((id) => unlessDamaged(store.find(id))));
  return oldestDelay(runs.map((run) => run?.progress.delay));
}
