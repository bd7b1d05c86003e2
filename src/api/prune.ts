import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { loadConfig } from "../config/load.js";
import { UserError } from "../errors.js";
import { pruneEvaluations } from "../evidence/evaluation/retention.js";
import { forgetPoisonBefore } from "../features/retries.js";
import type { Platform } from "../launch/orchestration.js";
import { isOrchestrating } from "../launch/orchestration.js";
import { inboxOf } from "../loop/inbox.js";
import { createdAt, isRunId } from "../runs/id.js";
import { NewerFormatError } from "../storage/format.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";
import type { PruneRequest } from "./schemas.js";

const DAY_MS = 86_400_000;
const AT_ONCE = 50;

export const pruneRuns = handle(ROUTES.pruneRuns, "all", async ({ body }, platform) => {
  const environments = await platform.workspaces.environments.shrinkTo(0, body.dry_run);
  const removed = await prune(platform, body);
  if (!removed && environments === 0)
    throw new UserError("retention_days is false in service.yaml, so give an age with --older-than.");
  return { removed: removed ?? [], environments };
});

/** Removes runs that finished long enough ago. Resolves to their ids, or to undefined if no age is set. */
export async function prune(
  platform: Platform,
  { older_than_days, dry_run }: PruneRequest,
): Promise<string[] | undefined> {
  const days = older_than_days ?? (await loadConfig(platform.settings.configFolder)).service.retention_days;
  if (days === false) return undefined;
  const cutoff = Date.now() - days * DAY_MS;

  const evaluations = await pruneEvaluations(platform, cutoff, dry_run);
  const removed: string[] = [];
  const candidates = (await platform.store.ids()).filter((id) => isRunId(id) && createdAt(id) < cutoff);
  const limit = pLimit(AT_ONCE);
  const expire = async (id: string): Promise<void> => {
    if (!(await hasExpired(platform, id, cutoff, evaluations))) return;
    if (!dry_run) await remove(platform, id);
    removed.push(id);
  };
  await limit.map(candidates, expire).finally(limit.clearQueue);
  if (!dry_run) await removeLeftovers(platform, cutoff);
  return removed.sort();
}

async function removeLeftovers(
  { workspaces, treasury, batches, store, durable }: Platform,
  cutoff: number,
): Promise<void> {
  await workspaces.removeIdle();
  await treasury.forgetBefore(cutoff);
  await forgetPoisonBefore(store.storage, cutoff);
  for (const id of await batches.ids()) {
    const ended = await batches.savedRecord(id).catch(() => undefined); // One in a newer format stays.
    if (!ended?.finished_at || Date.parse(ended.finished_at) >= cutoff) continue;
    if ((await batches.board(ended.repo)).liveBatch?.id === id) continue;
    await durable.purgeInstanceHistory(id);
    await batches.remove(id);
  }
}

async function hasExpired(
  platform: Platform,
  id: string,
  cutoff: number,
  evaluations: ReadonlySet<string>,
): Promise<boolean> {
  try {
    const record = await platform.store.record(id);
    // With no record, this is what an interrupted prune left, or a run being created this instant.
    if (!record) return createdAt(id) < Date.now() - DAY_MS;
    // A batch that is under way may still need an attempt's patch.
    if (record.batch_id && (await platform.batches.board(record.repo)).liveBatch) return false;
    if (record.trial && evaluations.has(record.trial.of)) return false;
    if (!record.finished_at || Date.parse(record.finished_at) >= cutoff) return false;
    // A paused parent has yet to take its child's answer and edits.
    if (record.parent_id && (await platform.store.record(record.parent_id))?.stop_reason === null)
      return false;
    return !(await isOrchestrating(platform, id));
  } catch (error) {
    if (error instanceof NewerFormatError) return false;
    throw error;
  }
}

/** The run store goes last, since it is how an interrupted prune finds the run again. */
async function remove({ durable, store, workspaces }: Platform, id: string): Promise<void> {
  const inbox = inboxOf(id);
  await durable.signalEntity(inbox, "delete", { name: "delete" });
  // Purging before the signal has been handled would let it bring the entity's row back.
  for (let looks = 0; looks < 120 && (await durable.readEntityState(inbox)).entityExists; looks++)
    await sleep(250);
  await durable.purgeInstanceHistory(inbox.toString());
  await durable.purgeInstanceHistory(id);
  await workspaces.remove(id);
  await store.remove(id);
}
