import type { z } from "zod";
import type { roleFieldsSchema } from "./role.js";

export const RELATIONS = ["fork", "revision", "turn", "child", "shadow"] as const;

export interface Descent {
  relation: (typeof RELATIONS)[number];
  /** A run's id, or for a revision a feature batch's. */
  of: string;
}

/** The revisions of a branch all descend from what made it, and the turns of a conversation from its first. */
export function descentOf(fields: z.infer<typeof roleFieldsSchema>): Descent | undefined {
  const { forked_from, revision, turn, parent_id, trial } = fields;
  if (forked_from) return { relation: "fork", of: forked_from.run_id };
  if (revision) return { relation: "revision", of: revision.first };
  if (turn) return { relation: "turn", of: turn.first };
  if (parent_id) return { relation: "child", of: parent_id };
  return trial?.kind === "shadow" ? { relation: "shadow", of: trial.of } : undefined;
}
