// A run names the one that it came from. A mark under that one's id lets it be found from there too.

import { toDocument } from "../storage/format.js";
import type { Storage } from "../storage/storage.js";
import type { Descent } from "./descent.js";

const FOLDER = "families";

export async function markDescent(storage: Storage, id: string, descent: Descent | undefined): Promise<void> {
  if (descent?.of) await storage.put(`${FOLDER}/${descent.of}/${id}`, toDocument({}));
}

/** Oldest first. Some may have been pruned, or turned away. */
export async function descendantsOf(storage: Storage, id: string): Promise<string[]> {
  return (await storage.list(`${FOLDER}/${id}`)).names.toReversed();
}

export function forgetDescendants(storage: Storage, id: string): Promise<void> {
  return storage.remove(`${FOLDER}/${id}`);
}

/** Runs from before format 10 have no marks. `markAll` gives them theirs, once for the store. */
export async function ensureMarked(storage: Storage, markAll: () => Promise<unknown>): Promise<void> {
  const note = `${FOLDER}/complete.json`;
  if (await storage.get(note)) return;
  await storage.exclusive(FOLDER, async () => {
    if (await storage.get(note)) return;
    await markAll();
    await storage.put(note, toDocument({}));
  });
}
