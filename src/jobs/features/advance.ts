import { ledgerOfBatch } from "../../runs/role.js";
import type { SendToQueue } from "../../storage/storage.js";
import { clip } from "../../text.js";
import type { LiveJob, Scheduler } from "../scheduler.js";
import { moveOn, startAttempt } from "./attempts.js";
import { type Batch, type BatchServices, RETRY_QUEUE } from "./batch.js";
import { conclude } from "./conclude.js";
import { isUnderWay, readyToStart, type Standing, standings } from "./schedule.js";

/** A retry that has not started by now has lost its message. A second one can do no harm. */
const RESEND_AFTER_MS = 45_000;

export const featureScheduler: Scheduler<BatchServices> = {
  orchestrator: "featureBatch",
  activity: "advanceBatch",
  async withLock(id, services, work) {
    const batch = await services.batches.open(id);
    const { board } = batch;
    return board.withLock(() => work(board.liveBatch?.id === id ? liveJob(batch, services) : undefined));
  },
};

function liveJob(batch: Batch, services: BatchServices): LiveJob {
  const { spec, board } = batch;
  const recordFault = async (fault: string | undefined): Promise<void> => {
    const state = board.liveBatch;
    if (state && state.fault !== fault) await board.record({ batch: { ...state, fault } });
  };
  return {
    async takeRound(faults) {
      const hasEnded = await takeRound(services, batch, faults);
      await recordFault(undefined);
      return hasEnded;
    },
    recordFault,
    status: async () => ({
      phase: "features",
      iteration: standings(spec, board).flatMap(({ attempts }) => attempts).length,
      cost_usd: await services.budgets.spentFrom(ledgerOfBatch(spec.id)),
    }),
  };
}

async function takeRound(services: BatchServices, batch: Batch, faults: number): Promise<boolean> {
  const { spec, board } = batch;
  let isBusy = await moveAttemptsOn(services, batch);
  while (!board.liveBatch?.halt && (await startWhatIsReady(services, batch)))
    isBusy = await moveAttemptsOn(services, batch);

  const retrying = board.liveBatch?.halt
    ? []
    : standings(spec, board).filter(({ status }) => status === "retrying");
  for (const standing of retrying) await sendRetry(services.sendToQueue, batch, standing);
  if (isBusy || retrying.length > 0) return false;

  await conclude(services, batch, faults);
  return true;
}

/** Says whether any run is still going. */
async function moveAttemptsOn(services: BatchServices, batch: Batch): Promise<boolean> {
  const { spec, board } = batch;
  const isAtGate = ({ attempts }: Standing): boolean => attempts.at(-1)?.stage === "gate";
  // One gate runs at a time, on the tip that the last one left. So the one that is running goes first.
  const working = standings(spec, board)
    .filter(({ status }) => status === "working")
    .sort((a, b) => Number(isAtGate(b)) - Number(isAtGate(a)));

  let isGateFree = true;
  let isBusy = false;
  for (const { feature } of working) {
    const run = await moveOn(services, batch, feature, isGateFree);
    if (!run) continue;
    isBusy = true;
    isGateFree &&= run.spec.role.kind !== "check";
  }
  return isBusy;
}

async function startWhatIsReady(services: BatchServices, batch: Batch): Promise<boolean> {
  const all = standings(batch.spec, batch.board);
  const places = batch.spec.limits.parallel - all.filter(isUnderWay).length;
  const starting = readyToStart(all).slice(0, Math.max(0, places));
  for (const standing of starting) await startAttempt(services, batch, standing);
  return starting.length > 0;
}

async function sendRetry(
  sendToQueue: SendToQueue,
  { spec, board }: Batch,
  { feature, attempts }: Standing,
): Promise<void> {
  const attempt = attempts.at(-1);
  if (!attempt || Date.now() - (attempt.retry_sent_at ?? 0) < RESEND_AFTER_MS) return;
  const message = {
    repo: spec.source.repo,
    feature_id: feature.id,
    reason: clip(attempt.reason ?? "", 2000),
    after_run_id: attempt.run_id,
  };
  await sendToQueue(RETRY_QUEUE, JSON.stringify(message));
  await board.record({ attempt: { ...attempt, retry_sent_at: Date.now() } });
}
