import type { Client } from "../../api/client.js";
import type { RunRecord } from "../../runs/record.js";
import type { RunFilter, RunPage } from "../../runs/store.js";

export const UNFINISHED: readonly RunRecord["status"][] = ["waiting", "running", "queued"];

const PAGE_SIZE = 50;

/** The first `pages` pages, as one. */
export async function loadRuns(client: Client, filter: RunFilter, pages: number): Promise<RunPage> {
  const loaded = [await client.list(PAGE_SIZE, undefined, filter)];
  for (let next = loaded[0]?.next; next && loaded.length < pages; next = loaded.at(-1)?.next) {
    loaded.push(await client.list(PAGE_SIZE, next, filter));
  }
  return {
    runs: loaded.flatMap(({ runs }) => runs),
    next: loaded.at(-1)?.next,
    unreadable: loaded.flatMap(({ unreadable = [] }) => unreadable),
  };
}
