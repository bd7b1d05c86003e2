import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { createdAt } from "../../runs/id.js";
import { NewerFormatError } from "../../storage/format.js";
import { ifExists } from "../../system/files.js";
import { snapshotsFolder } from "../evaluations/snapshots.js";
import type { EvaluationServices, EvaluationStore } from "../evaluations/store.js";
import { EVALUATION_PREFIX, isEvaluationId } from "../ids.js";

const DAY_MS = 86_400_000;

/** The evaluations that outlive `cutoff`, and so keep their runs. Unless this is a dry run, the others are removed. */
export async function pruneEvaluations(
  { evaluations, durable, settings }: Pick<EvaluationServices, "evaluations" | "durable" | "settings">,
  cutoff: number,
  isDryRun?: boolean,
): Promise<Set<string>> {
  const kept = new Set<string>();
  for (const id of (await evaluations.page()).names.filter(isEvaluationId)) {
    if (!(await hasExpired(evaluations, id, cutoff))) kept.add(id);
    else if (!isDryRun) {
      await durable.purgeInstanceHistory(id);
      await evaluations.remove(id);
    }
  }
  const folder = snapshotsFolder(settings);
  for (const id of isDryRun ? [] : ((await ifExists(readdir(folder))) ?? [])) {
    if (!kept.has(id) && !(await evaluations.find(id)))
      await rm(join(folder, id), { recursive: true, force: true });
  }
  return kept;
}

async function hasExpired(evaluations: EvaluationStore, id: string, cutoff: number): Promise<boolean> {
  try {
    const evaluation = await evaluations.find(id);
    // With no state, this is what an interrupted prune left, or an evaluation being created this instant.
    if (!evaluation) return createdAt(id.slice(EVALUATION_PREFIX.length)) < Date.now() - DAY_MS;
    return evaluation.finished_at !== null && Date.parse(evaluation.finished_at) < cutoff;
  } catch (error) {
    if (error instanceof NewerFormatError) return false;
    throw error;
  }
}
