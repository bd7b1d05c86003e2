import { rm } from "node:fs/promises";
import { createdAt, isRunId } from "../../runs/id.js";
import { cancel, isOrchestrating } from "../../runs/orchestration.js";
import { ownerOf } from "../../runs/owner.js";
import { unlessDamaged } from "../../storage/damage.js";
import { poll } from "../../system/time-limit.js";
import { removeRun } from "../retention/prune.js";
import { ok, type Verdict } from "./findings.js";
import { endMark, FOLDER, folderOf } from "./marks.js";
import type { CheckServices } from "./runs.js";
import { sampleFolder } from "./sample.js";

/** Longer than any check waits for a run, so that one which is under way elsewhere keeps its own. */
const ABANDONED_AFTER_MS = 3_600_000;

/** Removes this check's runs, and whatever an earlier one had to leave. */
export async function cleanUp(services: CheckServices, signal: AbortSignal): Promise<Verdict> {
  const { store } = services;
  const removeIfOver = async (id: string): Promise<void> => {
    if (createdAt(id) < Date.now() - ABANDONED_AFTER_MS || (await store.storage.get(endMark(id))))
      await remove(services, id, signal);
  };
  const removals = (await store.storage.list(FOLDER)).names.filter(isRunId).map(removeIfOver);
  await Promise.allSettled(removals);
  await Promise.all(removals);
  await store.removeUnusedConfig();
  return ok("the check's runs have been removed");
}

async function remove(services: CheckServices, id: string, signal: AbortSignal): Promise<void> {
  const { store, durable, workspaces, settings } = services;
  const run = await unlessDamaged(store.find(id));
  if (run && !run.progress.finished) {
    // First, since a sandbox costs money, and a cancel may not get through.
    await workspaces.release(ownerOf(run)).catch(() => {}); // It times out by itself.
    await cancel(services, run);
  }
  await poll(async () => !(await unlessDamaged(isOrchestrating(durable, id))), signal);
  await removeRun(services, id);
  await rm(sampleFolder(settings, id), { recursive: true, force: true });
  await store.storage.remove(folderOf(id));
}
