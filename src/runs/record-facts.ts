// What the service, the terminal and the page all read from a run's record.

import type { RunRecord } from "./record.js";

/** Its files can only be fetched. */
export function isBranchless({ repo, turn }: RunRecord): boolean {
  return repo === "" || turn !== null;
}

/** A run that only reads a repository takes turns too, but its record does not say so until it has taken one. */
export function takesTurns(record: RunRecord): boolean {
  const { stop_reason, iterations, parent_id, trial, is_gate } = record;
  return isBranchless(record) && stop_reason !== null && iterations > 0 && !parent_id && !trial && !is_gate;
}

/** Null if the answer says nothing that its `output` does not. */
export function answerBesideOutput({ answer, output }: RunRecord): string | null {
  if (!answer || !output) return answer;
  try {
    const given = Object.entries(JSON.parse(answer));
    return given.every(([key, value]) => JSON.stringify(value) === JSON.stringify(output[key]))
      ? null
      : answer;
  } catch {
    return answer;
  }
}

/** What this run was asked, as against those before it. */
export function askedOf({ follow_up, task }: RunRecord): string {
  return follow_up ?? task;
}

/** Each word has to be somewhere, in any case. */
export function matchesSearch(record: RunRecord, search: string): boolean {
  const { id, task, follow_up, answer, repo, branch, requested_by, changed_files } = record;
  const plain = (text: string): string => text.normalize().toLowerCase();
  const text = plain([id, task, follow_up, answer, repo, branch, requested_by, ...changed_files].join("\n"));
  return plain(search)
    .split(/\s+/)
    .every((word) => text.includes(word));
}
