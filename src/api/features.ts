import type { Platform } from "../app.js";
import { UserError } from "../errors.js";
import { featureScheduler } from "../jobs/features/advance.js";
import { type Batch, RETRY_QUEUE } from "../jobs/features/batch.js";
import { rebuildRecord } from "../jobs/features/conclude.js";
import { nextSteps } from "../jobs/features/next.js";
import type { BatchRecord } from "../jobs/features/record.js";
import { poisonReports } from "../jobs/features/retries.js";
import { listFeatures, startBatch } from "../jobs/features/start.js";
import { batchRecord } from "../jobs/features/status.js";
import { advanceSoon, callOffRuns, cancelDamagedJob } from "../jobs/scheduler.js";
import { descendantsOf } from "../runs/family-marks.js";
import type { RunStore } from "../runs/store.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import { Unreadable } from "../storage/unreadable.js";
import { handle } from "./handler.js";
import type { BatchSummary } from "./replies.js";
import { ROUTES } from "./routes.js";

export const startFeatures = handle(ROUTES.startFeatures, "all", async ({ body, caller }, platform) => ({
  id: await startBatch({ ...body, requested_by: caller.name }, platform),
}));

export const readFeatures = handle(ROUTES.readFeatures, "all", ({ query }, platform) =>
  listFeatures(query, platform),
);

export const listBatches = handle(ROUTES.listBatches, "all", async ({ query }, platform) => {
  const { batches } = platform;
  const { names, next } = await batches.page({ limit: query.limit, from: query.cursor });
  const read = async (id: string): Promise<BatchRecord | undefined> => {
    const saved = await endedRecord(platform, id);
    const batch = saved ? undefined : await batches.find(id);
    return batch ? currentRecord(platform, batch) : saved;
  };
  const unreadable = new Unreadable();
  const records = await Promise.all(names.map((id) => unreadable.skip(read(id))));
  return {
    batches: records.flatMap((record) => (record ? summaryOf(record) : [])),
    next,
    ...unreadable.field,
  };
});

export const getBatch = handle(ROUTES.getBatch, "all", async ({ params: { id } }, platform) => {
  const batch = await orDamage(platform.batches.open(id));
  // One that has ended needs only its record.
  const record = await (batch instanceof DamagedError
    ? platform.batches.savedRecord(id)
    : currentRecord(platform, batch));
  if (!record && batch instanceof DamagedError) throw batch;
  if (!record) throw new UserError(`The feature batch "${id}" never started.`, 404);
  return batch instanceof DamagedError ? record : asOfNow(record, batch, platform.store);
});

export const cancelBatch = handle(ROUTES.cancelBatch, "all", async ({ params: { id }, caller }, platform) => {
  const batch = await orDamage(platform.batches.open(id));
  if (batch instanceof DamagedError) return cancelDamagedBatch(platform, id).then(() => ({ id }));
  const { board } = batch;
  await board.withLock(async () => {
    const state = board.liveBatch;
    if (state?.id !== id) throw new UserError(`The feature batch ${id} has ended.`, 409);
    await board.record({
      batch: { ...state, halt: { status: "cancelled", by: state.halt?.by ?? caller.name } },
    });
    await callOffRuns(platform.store, board.latestRunsOf(id));
    await advanceSoon(platform.durable, featureScheduler, id);
  });
  return { id };
});

export const resumeBatch = handle(ROUTES.resumeBatch, "all", async ({ params: { id } }, platform) => {
  const { board } = await platform.batches.open(id);
  await board.withLock(
    async () => board.liveBatch?.id === id && advanceSoon(platform.durable, featureScheduler, id),
  );
  return { id };
});

/** Sends the body as it is, so that it meets the same checks as a message from any other sender. */
export const postRetry = handle(ROUTES.postRetry, ["sendToQueue"], async ({ body }, { sendToQueue }) => {
  if (!body.trim()) throw new UserError("The request body is empty. Send {repo, feature_id, ref?, reason?}.");
  await sendToQueue(RETRY_QUEUE, body);
  return {};
});

export const listPoison = handle(ROUTES.listPoison, ["store"], async (_input, { store }) => ({
  messages: await poisonReports(store.storage),
}));

/** No round can end it, and its repository can have no other batch while it is live. */
async function cancelDamagedBatch(platform: Platform, id: string): Promise<void> {
  const board = await platform.batches.boardWith(id);
  if (!board && (await platform.batches.savedRecord(id)))
    throw new UserError(`The feature batch ${id} has ended.`, 409);
  await board?.withLock(async () => {
    const state = board.liveBatch;
    if (state?.id === id)
      await board.record({ batch: { ...state, halt: { status: "cancelled" }, hasEnded: true } });
  });
  await cancelDamagedJob(platform, id);
}

/** A saved record cannot know of later batches or revisions, and one from an earlier release has its next steps only as commands. */
async function asOfNow(record: BatchRecord, { spec, board }: Batch, store: RunStore): Promise<BatchRecord> {
  const latest = board.batch?.id;
  return {
    ...record,
    next: record.next.some(({ action }) => action) ? record.next : nextSteps(record, spec),
    latest_batch: latest === record.id ? undefined : latest,
    latest_revision: record.finished_at ? await latestRevisionOf(record.id, store) : undefined,
  };
}

async function latestRevisionOf(batchId: string, store: RunStore): Promise<string | undefined> {
  for (const id of (await descendantsOf(store.storage, batchId)).toReversed()) {
    const run = await new Unreadable().skip(store.record(id));
    if (run && (run.commit || !run.stop_reason)) return id;
  }
  return undefined;
}

/** Undefined for a batch that never started. */
function currentRecord(platform: Platform, batch: Batch): Promise<BatchRecord | undefined> {
  const { id } = batch.spec;
  return batch.board.liveBatch?.id === id ? batchRecord(platform, batch) : endedRecord(platform, id);
}

async function endedRecord(platform: Platform, id: string): Promise<BatchRecord | undefined> {
  const saved = await orDamage(platform.batches.savedRecord(id));
  if (!(saved instanceof DamagedError)) return saved;
  const rebuilt = await rebuildRecord(platform, await platform.batches.open(id));
  if (rebuilt) return rebuilt;
  throw saved.of(
    `Batch ${id}`,
    "It has ended. Restore the file from a backup.",
    'Or let "sixphase prune" remove the batch.',
  );
}

function summaryOf({
  id,
  status,
  requested_by = null,
  repo,
  features,
  next,
  delay,
  cost_usd,
  created_at,
}: BatchRecord): BatchSummary {
  const passing = features.filter(({ passes }) => passes).length;
  const waiting = next.filter(({ action }) => action?.kind === "answer").length;
  return {
    id,
    status,
    requested_by,
    repo,
    features: features.length,
    passing,
    waiting,
    delay,
    cost_usd,
    created_at,
  };
}
