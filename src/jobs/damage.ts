// A batch or an evaluation whose own data is damaged. It cannot store a cancel in that data, so it gets a mark.

import type { DamagedError } from "../storage/damage.js";
import { toDocument } from "../storage/format.js";
import type { Storage } from "../storage/storage.js";
import { isBatchId } from "./ids.js";

export function markJobCancelled(storage: Storage, id: string): Promise<void> {
  return storage.put(markOf(id), toDocument({}));
}

export async function isJobCancelled(storage: Storage, id: string): Promise<boolean> {
  return (await storage.get(markOf(id))) !== undefined;
}

export async function damageOfJob(storage: Storage, id: string, damage: DamagedError): Promise<DamagedError> {
  const owner = `${isBatchId(id) ? "Batch" : "Evaluation"} ${id}`;
  return (await isJobCancelled(storage, id))
    ? damage.of(owner, "It has been cancelled.", '"sixphase prune" removes it once it is old enough.')
    : damage.of(owner, "Restore it from a backup.", `Or give it up with "sixphase cancel ${id}".`);
}

function markOf(id: string): string {
  return `${isBatchId(id) ? "batches" : "evaluations"}/${id}/cancelled.json`;
}
