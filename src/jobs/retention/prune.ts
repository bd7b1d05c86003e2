import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { inboxOf } from "../../loop/inbox.js";
import { forgetBaselines } from "../../proof/baseline.js";
import { turnsOf } from "../../runs/conversation.js";
import { createdAt, isRunId } from "../../runs/id.js";
import { isOrchestrating } from "../../runs/orchestration.js";
import type { RunRecord } from "../../runs/record.js";
import { forgetRevisions, revisionsOf } from "../../runs/revisions.js";
import { DamagedError, orDamage, unlessDamaged } from "../../storage/damage.js";
import { Unreadable } from "../../storage/unreadable.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import type { EvaluationStore } from "../evaluations/store.js";
import type { BatchServices } from "../features/batch.js";
import { forgetPoisonBefore } from "../features/retries.js";
import { pruneBatches } from "./batches.js";
import { pruneEvaluations } from "./evaluations.js";
import { pruneTopics } from "./topics.js";

const DAY_MS = 86_400_000;
const AT_ONCE = 50;

type Services = Pick<
  BatchServices,
  "store" | "durable" | "settings" | "loadConfig" | "budgets" | "batches"
> & {
  evaluations: EvaluationStore;
  workspaces: Workspaces;
};

interface Pruned {
  removed: string[];
  /** Why some that are old enough have been left. */
  unreadable?: string[];
}

/** Removes runs that finished long enough ago. Resolves to undefined if no age is set. */
export async function prune(
  services: Services,
  { older_than_days, dry_run }: { older_than_days?: number; dry_run?: boolean },
): Promise<Pruned | undefined> {
  const days = older_than_days ?? (await services.loadConfig()).service.retention_days;
  if (days === false) return undefined;
  const cutoff = Date.now() - days * DAY_MS;

  const unreadable = new Unreadable();
  const evaluations = await pruneEvaluations(services, cutoff, unreadable, dry_run);
  const removed: string[] = [];
  const candidates = (await services.store.ids()).filter((id) => isRunId(id) && createdAt(id) < cutoff);
  const limit = pLimit(AT_ONCE);
  const expire = async (id: string): Promise<void> => {
    if (!(await unreadable.skip(hasExpired(services, id, cutoff, evaluations)))) return;
    if (!dry_run) await removeRun(services, id);
    removed.push(id);
  };
  await limit.map(candidates, expire).finally(limit.clearQueue);
  if (!dry_run) {
    await removeLeftovers(services, cutoff);
    await pruneBatches(services, cutoff, unreadable);
    await pruneTopics(services, cutoff, unreadable);
  }
  return { removed: removed.sort(), ...unreadable.field };
}

async function removeLeftovers({ workspaces, budgets, store }: Services, cutoff: number): Promise<void> {
  await workspaces.removeIdle();
  await store.removeUnusedConfig();
  await forgetRevisions(store, cutoff);
  await forgetBaselines(store.storage, { all: false });
  await budgets.forgetBefore(cutoff);
  await forgetPoisonBefore(store.storage, cutoff);
}

async function hasExpired(
  services: Services,
  id: string,
  cutoff: number,
  evaluations: ReadonlySet<string>,
): Promise<boolean> {
  const { store, batches, durable } = services;
  const record = await orDamage(store.record(id));
  if (record instanceof DamagedError) {
    // When it ended cannot be read, so its age is that of its id.
    if (!(await store.isOver(id))) throw record;
  } else {
    // With no record, this is what an interrupted prune left, or a run being created this instant.
    if (!record) return createdAt(id) < Date.now() - DAY_MS;
    // A batch that is under way may still need an attempt's patch.
    if (record.batch_id && (await unlessDamaged(batches.board(record.repo)))?.liveBatch) return false;
    if (record.trial && evaluations.has(record.trial.of)) return false;
    if (!record.finished_at || Date.parse(record.finished_at) >= cutoff) return false;
    if (await isInLiveConversation(services, record, cutoff)) return false;
    // A paused parent has yet to take its child's answer and edits.
    if (record.parent_id && (await isUnfinished(services, record.parent_id))) return false;
  }
  return !(await unlessDamaged(isOrchestrating(durable, id)));
}

/** A conversation is followed up by the id of any of its turns, so they are all as young as the latest. */
async function isInLiveConversation(
  { store }: Services,
  record: RunRecord,
  cutoff: number,
): Promise<boolean> {
  if (record.branch || record.trial || record.batch_id || record.parent_id) return false;
  for await (const { progress } of revisionsOf(store, turnsOf(record.turn?.first ?? record.id)))
    return !progress.finished || Date.parse(progress.finished.time) >= cutoff;
  return false;
}

async function isUnfinished({ store }: Services, id: string): Promise<boolean> {
  const record = await orDamage(store.record(id));
  return record instanceof DamagedError ? !(await store.isOver(id)) : record?.stop_reason === null;
}

/** The run store goes last, since it is how an interrupted prune finds the run again. */
export async function removeRun(
  { durable, store, workspaces }: Pick<Services, "durable" | "store" | "workspaces">,
  id: string,
): Promise<void> {
  await removeInbox(durable, id);
  await durable.purgeInstanceHistory(id);
  await workspaces.remove(id);
  await store.freePlace(id);
  await store.remove(id);
}

export async function removeInbox(durable: Services["durable"], id: string): Promise<void> {
  const inbox = inboxOf(id);
  const deleteInbox = async (): Promise<void> => {
    await durable.signalEntity(inbox, "delete", { name: "delete" });
    // Purging before the signal has been handled would let it bring the entity's row back.
    for (let looks = 0; looks < 120 && (await durable.readEntityState(inbox)).entityExists; looks++)
      await sleep(250);
  };
  await unlessDamaged(deleteInbox());
  await durable.purgeInstanceHistory(inbox.toString());
}
