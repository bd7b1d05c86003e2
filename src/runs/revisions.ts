// Which runs have added to a branch. Each leaves a mark, whose name sorts the newest first.

import { createHash } from "node:crypto";
import { UserError } from "../errors.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import { toDocument } from "../storage/format.js";
import { createdAt } from "./id.js";
import type { Run } from "./run.js";
import type { RunStore } from "./store.js";

const FOLDER = "revisions";

export interface BranchOf {
  repo: string;
  name: string;
}

export class BranchBusy extends UserError {
  constructor(reason: string, inTerminal?: string) {
    super(reason, 409, { inTerminal });
  }
}

/** The same for every way of writing a repository's address. */
export function plainRepo(repo: string): string {
  return repo.includes("://") ? repo.replace(/(\.git)?\/*$/, "").toLowerCase() : repo;
}

/** No other revision of the branch can be started during `work`. */
export function withBranchLock<T>(
  { storage }: RunStore,
  branch: BranchOf,
  work: () => Promise<T>,
): Promise<T> {
  return storage.exclusive(folderOf(branch), work);
}

/** Comes before the run is stored, so that none is without one. */
export function markRevision({ storage }: RunStore, branch: BranchOf, id: string): Promise<void> {
  return storage.put(`${folderOf(branch)}/${id}`, toDocument({}));
}

/** Newest first. One that has been pruned, or that is damaged and over, is left out. */
export async function* revisionsOf(store: RunStore, branch: BranchOf): AsyncGenerator<Run> {
  for (const id of (await store.storage.list(folderOf(branch))).names) {
    const run = await orDamage(store.find(id));
    if (run instanceof DamagedError && !(await store.isOver(id))) throw run;
    if (run && !(run instanceof DamagedError)) yield run;
  }
}

export async function requireNoRevisionUnderWay(store: RunStore, branch: BranchOf): Promise<void> {
  for await (const { id, progress } of revisionsOf(store, branch))
    if (!progress.finished)
      throw new BranchBusy(
        `Run ${id} is revising ${branch.name}. Wait for it, send it a message, or cancel it.`,
        `To write to it: sixphase send ${id} "…"`,
      );
}

/** Removes the marks of runs from before `cutoff` that are no longer stored. */
export async function forgetRevisions(store: RunStore, cutoff: number): Promise<void> {
  const { storage } = store;
  const stored = new Set(await store.ids());
  for (const folder of (await storage.list(FOLDER)).names.map((name) => `${FOLDER}/${name}`))
    await storage.exclusive(folder, async () => {
      const { names } = await storage.list(folder);
      const gone = [];
      // One may have been stored since the runs were listed.
      for (const id of names.filter((id) => !stored.has(id) && createdAt(id) < cutoff))
        if (!(await orDamage(store.find(id)))) gone.push(id);
      if (gone.length === names.length) await storage.remove(folder);
      else for (const id of gone) await storage.remove(`${folder}/${id}`);
    });
}

function folderOf({ repo, name }: BranchOf): string {
  return `${FOLDER}/${createHash("sha256")
    .update(`${plainRepo(repo)}\n${name}`)
    .digest("hex")
    .slice(0, 32)}`;
}
