// The inbox says which messages a run has, but only through the engine. So each that it accepts also leaves a mark,
// from which a reader of the store can tell those that the agent has still to read.

import { toDocument } from "../storage/format.js";
import type { Storage } from "../storage/storage.js";
import type { Run } from "./run.js";

/** `place` is the message's in the inbox, counting from 0. */
export function markQueued(storage: Storage, { id }: Run, messageId: string, place: number): Promise<void> {
  return storage.put(`${folderOf(id)}/${place}-${messageId}`, toDocument({}));
}

/** The ids of the messages, in the order that the agent will read them. */
export async function stillQueued(storage: Storage, { id, progress }: Run): Promise<string[]> {
  return (await storage.list(folderOf(id))).names
    .map((name) => ({ place: Number.parseInt(name, 10), messageId: name.slice(name.indexOf("-") + 1) }))
    .filter(({ place }) => place >= progress.messages)
    .sort((a, b) => a.place - b.place)
    .map(({ messageId }) => messageId);
}

function folderOf(id: string): string {
  return `runs/${id}/queued`;
}
