import { featuresBranch } from "../../config/commits.js";
import { totalCost } from "../../models/cost.js";
import { oldestDelay } from "../../runs/delay.js";
import { recordOf } from "../../runs/record.js";
import { ledgerOfBatch } from "../../runs/role.js";
import type { Run } from "../../runs/run.js";
import type { RunStore } from "../../runs/store.js";
import { unlessDamaged } from "../../storage/damage.js";
import { auditRecord } from "./audit.js";
import type { Batch, BatchServices } from "./batch.js";
import type { Attempt } from "./board.js";
import { nextSteps } from "./next.js";
import { FOUNDATION, PLAN } from "./prelude.js";
import type { AttemptRecord, BatchRecord, FeatureRecord, FeatureStatus } from "./record.js";
import { type Standing, standings } from "./schedule.js";

export async function batchRecord(
  { store, budgets }: Pick<BatchServices, "store" | "budgets">,
  batch: Batch,
): Promise<BatchRecord> {
  const { spec, board } = batch;
  const all = standings({ ...spec, prelude: undefined }, board);
  const features = all.map((one) => featureRecord(one, spec.id));
  const preparation = preparationOf(batch).map((one) => featureRecord(one, spec.id));
  for (const feature of [...preparation, ...features].filter(({ status }) => status === "working")) {
    const attempt = feature.attempts.at(-1);
    const run = attempt && (await unlessDamaged(store.find(attempt.runs[attempt.stage] ?? "")));
    if (!run || run.progress.finished) continue;
    // The batch's total has what this run has spent so far, so its feature's must too.
    const { cost_usd } = recordOf(run);
    attempt.cost_usd = totalCost([attempt.cost_usd, cost_usd]);
    attempt.batch_cost_usd = totalCost([attempt.batch_cost_usd, cost_usd]);
    const { id, iterations, phase, pending_approvals, delay } = recordOf(await workingRun(store, run));
    feature.current_run = { id, iterations, phase, pending_approvals, delay };
  }
  const isOwn = ({ status, attempts }: Standing): boolean =>
    status === "passing" && attempts.at(-1)?.batch_id === spec.id && attempts.at(-1)?.outcome === "accepted";
  const accepted = all.filter(isOwn).map(({ feature }) => feature.id);
  const { fault, halt, sweep, interim, pull_request = null, notices = [] } = board.liveBatch ?? {};
  const { checks, e2e = null } = spec.profile;
  const hasBranch =
    accepted.length > 0 ||
    preparation.some(({ passes }) => passes) ||
    spec.source.ref === featuresBranch(spec.source);
  const isWaiting = features.some(({ current_run }) => current_run?.pending_approvals.length);
  const sweeping = await unlessDamaged(store.find(sweep ?? ""));
  const heldUpBy = (await store.engineDamage(spec.id))?.reason;
  const audit = await auditRecord(store, batch);
  const runs = [...preparation, ...features].map(({ current_run }) => current_run);
  const record: BatchRecord = {
    id: spec.id,
    status: "running",
    requested_by: spec.coder.requested_by ?? null,
    cancelled_by: halt?.by ?? null,
    repo: spec.source.repo,
    branch: hasBranch ? featuresBranch(spec.source) : null,
    pull_request,
    accepted,
    checks,
    e2e,
    sweep: sweeping
      ? {
          id: sweeping.id,
          pending_approvals: recordOf(sweeping).pending_approvals,
          delay: sweeping.progress.delay,
        }
      : null,
    audit,
    delay: oldestDelay([...runs, sweeping?.progress, ...audit].map((run) => run?.delay)),
    needs_resume: heldUpBy ? true : undefined,
    next: [],
    report: (isWaiting && interim?.report) || null,
    cost_usd: await budgets.spentFrom(ledgerOfBatch(spec.id)),
    max_cost_usd: spec.limits.max_cost_usd,
    error: halt?.error ?? null,
    notices: [
      ...spec.notices,
      ...notices,
      ...(heldUpBy ? [heldUpBy] : []),
      ...(fault ? [`The batch is held up, and keeps trying. ${fault}`] : []),
    ],
    created_at: spec.created_at,
    finished_at: null,
    preparation,
    features,
  };
  return { ...record, next: nextSteps(record, spec) };
}

/** A run only waits for its child, which may have a question. */
export async function workingRun(store: RunStore, run: Run): Promise<Run> {
  const { child } = run.progress;
  return (child && (await unlessDamaged(store.find(child)))) || run;
}

/** As the batch with this id sees it, if there is one. */
export function featureRecord(
  { feature, status, reason, attempts }: Standing,
  batchId: string | undefined,
): FeatureRecord {
  const { id, description, category, details, depends_on, prepares } = feature;
  const last = attempts.at(-1);
  // Work that was carried on still rests on what its first author assumed, unless a person has seen that and objected.
  const notes = attempts
    .slice(attempts.findLastIndex(({ resumes }, at) => !resumes || attempts[at - 1]?.outcome === "sent_back"))
    .flatMap((one) => one.notes ?? []);
  return {
    id,
    description,
    category,
    // Those of the plan are only a hash.
    details: prepares ? [] : details,
    depends_on,
    passes: status === "passing",
    status,
    reason: reason ?? null,
    cause: (reason === last?.reason ? last?.cause : undefined) ?? reason ?? null,
    questions: notes.flatMap(({ questions }) => questions),
    assumptions: [...new Set(notes.flatMap(({ assumptions }) => assumptions))],
    attempts: attempts.map((attempt) => attemptRecord(attempt, status, batchId)),
  };
}

/** The plan and the foundation, as far as this batch has had to do with them. */
function preparationOf({ spec, board }: Batch): Standing[] {
  const done = board.histories().flatMap((attempts): Standing[] => {
    const { prepares, outcome, batch_id } = attempts.at(-1) as Attempt;
    if (!prepares || outcome !== "accepted" || batch_id !== spec.id || prepares === spec.prelude?.prepares)
      return [];
    return [{ feature: prepares === "list" ? PLAN : FOUNDATION, status: "passing", attempts, failures: [] }];
  });
  return spec.prelude ? [...done, ...standings(spec, board)] : done;
}

function attemptRecord(attempt: Attempt, status: FeatureStatus, batchId: string | undefined): AttemptRecord {
  const { run_id, thinking_level, outcome, reason = null, cause = null, stage, runs, costs } = attempt;
  const isOwn = (run: string): boolean =>
    attempt.batch_id === batchId && !attempt.paid_earlier?.includes(run);
  const proof = attempt.gate_proof ?? attempt.proof ?? null;
  return {
    run_id,
    thinking_level,
    outcome,
    paused: outcome === null && status !== "working" && status !== "staged",
    reason,
    cause,
    proof,
    stage,
    runs,
    cost_usd: totalCost(Object.values(costs)),
    batch_cost_usd: totalCost(Object.entries(costs).flatMap(([run, cost]) => (isOwn(run) ? [cost] : []))),
  };
}
