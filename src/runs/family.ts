// The runs that have one origin: its forks, revisions, turns, children and shadow, and theirs.

import pLimit from "p-limit";
import { z } from "zod";
import { Unreadable } from "../storage/unreadable.js";
import { descentOf, RELATIONS } from "./descent.js";
import { descendantsOf, ensureMarked, markDescent } from "./family-marks.js";
import { isRunId } from "./id.js";
import { unreadableSchema } from "./page-schema.js";
import { type RunRecord, runRecordSchema } from "./record.js";
import type { RunStore } from "./store.js";

const MOST_MEMBERS = 200;
const READ_AT_ONCE = 16;

const memberSchema = z.object({
  relation: z
    .enum(RELATIONS)
    .nullable()
    .describe("What it is to the run that it came from. It is null if it came from none."),
  depth: z
    .int()
    .describe(
      "How many of its ancestors are in the list. The nearest is the last before it with a smaller depth.",
    ),
  run: runRecordSchema.describe("Its record."),
});
export type Member = z.infer<typeof memberSchema>;

export const familySchema = z.object({
  members: z.array(memberSchema).describe("Each run is followed by those that came from it, oldest first."),
  is_cut: z
    .boolean()
    .describe(`Whether some are left out, because there are more than ${MOST_MEMBERS}. The newest are kept.`),
  unreadable: unreadableSchema,
});
export type Family = z.infer<typeof familySchema>;

export async function familyOf(store: RunStore, record: RunRecord): Promise<Family> {
  const unreadable = new Unreadable();
  const read = (id: string): Promise<RunRecord | undefined> => unreadable.skip(store.record(id));
  await ensureMarked(store.storage, () => markOlderRuns(store));

  let eldest = record;
  let origin = descentOf(record)?.of;
  for (let earlier = origin && (await read(origin)); earlier; earlier = origin && (await read(origin))) {
    eldest = earlier;
    origin = descentOf(earlier)?.of;
  }

  let room = MOST_MEMBERS - 1;
  let is_cut = false;
  const withDescendants = async (run: RunRecord, depth: number): Promise<Member[]> => [
    { relation: descentOf(run)?.relation ?? null, depth, run },
    ...(await below(run.id, depth + 1)),
  ];
  const below = async (id: string, depth: number): Promise<Member[]> => {
    const all = await descendantsOf(store.storage, id);
    const ids = all.slice(Math.max(0, all.length - room));
    room -= ids.length;
    is_cut ||= ids.length < all.length;
    const runs = (await pLimit(READ_AT_ONCE).map(ids, read)).filter((run) => run !== undefined);
    return (await pLimit(READ_AT_ONCE).map(runs, (run) => withDescendants(run, depth))).flat();
  };

  // What the eldest came from is a feature batch, or is gone. Its siblings may still be marked under that.
  const siblings = origin ? await below(origin, 0) : [];
  const members = siblings.length > 0 ? siblings : await withDescendants(eldest, 0);
  return { members, is_cut, ...unreadable.field };
}

async function markOlderRuns(store: RunStore): Promise<void> {
  const ids = await store.ids();
  const stored = new Set(ids);
  await pLimit(READ_AT_ONCE).map(ids, async (id) => {
    const record = await new Unreadable().skip(store.record(id));
    const descent = record && descentOf(record);
    // Nothing would ever remove a mark under a run that has been pruned.
    if (descent && (stored.has(descent.of) || !isRunId(descent.of)))
      await markDescent(store.storage, id, descent);
  });
}
