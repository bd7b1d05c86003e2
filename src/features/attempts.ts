import { withoutWithheldText } from "../guards/readable.js";
import { ensureStarted, type Platform } from "../launch/orchestration.js";
import { newRunId } from "../runs/id.js";
import type { Run } from "../runs/run.js";
import type { RunSpec } from "../runs/spec.js";
import type { Batch } from "./batch.js";
import { type Attempt, type BatchState, identityOf, type Stage } from "./board.js";
import { coderSpec, criticSpec, gateSpec } from "./briefs.js";
import { judge } from "./judge.js";
import type { Feature } from "./list.js";
import { nextLevel, type Standing, standings } from "./schedule.js";

// Each decision goes on the board before its run is created, and creating a run twice is harmless.
// So after a crash at any point, the next round finds the decision and carries it out.
// Everything here is called under the board's lock.

/** Starts a feature's next attempt, or takes up one that an earlier batch left between stages. */
export async function startAttempt(platform: Platform, batch: Batch, standing: Standing): Promise<void> {
  const { spec, board } = batch;
  const { feature, attempts, failures } = standing;
  const request = board.requests.get(identityOf(feature));
  const closeRequest = request?.isOpen ? { request: { ...request, isOpen: false } } : {};

  const unfinished = attempts.at(-1);
  if (unfinished?.outcome === null) {
    // An interrupted critic or gate is run again. The coder's work, which was paid for, is kept.
    const coder = await platform.store.find(unfinished.run_id);

    const resumed =
      coder?.progress.finished?.stop_reason === "answered" && (await takeUp(unfinished, platform, spec.id));
    await board.record({
      attempt: resumed || { ...unfinished, outcome: "interrupted" },
      ...(resumed && closeRequest),
    });
    if (resumed) return;
  }

  const run_id = newRunId();
  const attempt: Attempt = {
    run_id,
    feature: identityOf(feature),
    ...nextLevel(standing, spec.coder.workflow.thinking_level),
    feedback:
      [failures.at(-1)?.reason, request?.isOpen && request.reason].filter(Boolean).join("\n\n") || undefined,
    stage: "coder",
    runs: { coder: run_id },
    batch_id: spec.id,
    costs: {},
    outcome: null,
  };
  await board.record({ attempt, ...closeRequest });
  await currentRun(platform, batch, feature, attempt);
}

/** Moves an attempt on if its run has ended. Resolves to the run that it is now waiting for, if any. */
export async function moveOn(
  platform: Platform,
  batch: Batch,
  feature: Feature,
  isGateFree: boolean,
): Promise<Run | undefined> {
  const { board } = batch;
  for (;;) {
    const before = board.attemptsAt(feature).at(-1);
    const state = board.liveBatch;
    if (!before || before.outcome !== null || !state) return undefined;
    const run = await currentRun(platform, batch, feature, before);
    const { finished } = run.progress;
    if (!finished) return run;

    const attempt = { ...before, costs: { ...before.costs, [run.id]: finished.cost_usd } };
    const judgement = judge(attempt.stage, run, finished);
    if (judgement.kind === "failed") {
      await board.record({ attempt: { ...attempt, outcome: judgement.outcome, reason: judgement.reason } });
    } else if (judgement.kind === "interrupted") {
      const halted: BatchState = {
        ...state,
        halt: state.halt ?? { status: "failed", error: judgement.reason },
      };
      const outcome = attempt.stage === "coder" ? "interrupted" : null;
      if (!state.halt || !(run.id in before.costs))
        await board.record({ attempt: { ...attempt, outcome, reason: judgement.reason }, batch: halted });
      return undefined;
    } else if (attempt.stage === "gate") {
      const tip = { ...state.tip, commit: finished.commit ?? "", tree: run.progress.checkpoint.tree };
      await board.record({ attempt: { ...attempt, outcome: "accepted" }, batch: { ...state, tip } });
    } else {
      const next = attempt.stage === "coder" ? "critic" : "gate";
      if (state.halt || (next === "gate" && !isGateFree)) {
        if (!(run.id in before.costs)) await board.record({ attempt });
        return undefined;
      }
      await board.record({ attempt: atStage(next, attempt, batch.spec.id) });
    }
  }
}

/** Goes back to the critic's stage, from where the gate is reached in turn. A verdict already given stands. */
async function takeUp(attempt: Attempt, { store }: Platform, batchId: string): Promise<Attempt> {
  const critic = await store.find(attempt.runs.critic ?? "");
  const finished = critic?.progress.finished;
  const hasVerdict = critic && finished && judge("critic", critic, finished).kind !== "interrupted";
  const fresh = { ...attempt, reason: undefined };
  return hasVerdict ? { ...fresh, stage: "critic", batch_id: batchId } : atStage("critic", fresh, batchId);
}

function atStage(stage: Stage, attempt: Attempt, batch_id: string): Attempt {
  return { ...attempt, stage, runs: { ...attempt.runs, [stage]: newRunId() }, batch_id };
}

/** The run of an attempt's current stage, created and started if it has not been. */
async function currentRun(
  platform: Platform,
  batch: Batch,
  feature: Feature,
  attempt: Attempt,
): Promise<Run> {
  const { store } = platform;
  const id = attempt.runs[attempt.stage] ?? "";
  let run = await store.find(id);
  if (!run) {
    const spec = await specOfStage(platform, batch, feature, attempt);
    await store.markUnfinished(id);
    run = await store.create({
      ...spec,
      ...platform.secrets.redactAll({ task: spec.task, opening: spec.opening }),
    });
  }
  if (!run.progress.hasStarted) await ensureStarted(platform, run);
  return run;
}

async function specOfStage(
  { store }: Platform,
  { spec, board }: Batch,
  feature: Feature,
  attempt: Attempt,
): Promise<RunSpec> {
  const assignment = { id: attempt.runs[attempt.stage] ?? "", batch: spec, feature, attempt };
  const tip = board.batch?.tip ?? spec.source;
  if (attempt.stage === "coder") return coderSpec(assignment, tip);
  if (attempt.stage === "gate") return gateSpec(assignment, tip, standings(spec, board));

  const coder = await store.open(attempt.run_id);
  const patch = String((await store.attachment(coder.id, "patch")) ?? "");
  const changed = coder.progress.finished?.changed_files ?? [];
  return criticSpec(assignment, coder, withoutWithheldText(patch, changed, [coder.spec, spec.critic]));
}
