// Where a feature stands, as the page words it, and which features a filter keeps.

import type { AttemptRecord, FeatureRecord, FeatureStatus } from "../../jobs/features/record.js";
import type { Proof } from "../../runs/proof.js";
import type { Tone } from "../parts/badge.js";
import { words } from "../parts/format.js";

/** A feature that is being worked on may be getting nowhere, which its status alone does not say. */
export type State = FeatureStatus | "waiting" | "delayed";

export interface Look {
  label: string;
  tone: Tone;
}

/** What needs a person comes first. */
export const STATES: Record<State, Look> = {
  waiting: { label: "waiting", tone: "warn" },
  failed: { label: "failed", tone: "bad" },
  skipped: { label: "skipped", tone: "warn" },
  delayed: { label: "delayed", tone: "warn" },
  working: { label: "working", tone: "busy" },
  retrying: { label: "retrying", tone: "busy" },
  staged: { label: "staged", tone: "busy" },
  passing: { label: "passing", tone: "good" },
  pending: { label: "to do", tone: "neutral" },
  not_selected: { label: "not selected", tone: "neutral" },
};

export function stateOf({ status, current_run: run }: FeatureRecord): State {
  if (run?.pending_approvals.length) return "waiting";
  return run?.delay ? "delayed" : status;
}

/** Only work that has landed has one. The checks may well have passed on work that the critic then rejected. */
export function gradeOf({ status, attempts }: FeatureRecord): Proof["grade"] | undefined {
  return status === "passing" || status === "staged" ? attempts.at(-1)?.proof?.grade : undefined;
}

const AT_WORK = { coder: "being built", critic: "in review", gate: "at the gate" };

export function lookOf({ outcome, paused, stage }: AttemptRecord, feature: FeatureRecord): Look {
  if (paused) return { label: "paused", tone: "neutral" };
  if (outcome === null) {
    const state = stateOf(feature);
    return state === "working" ? { label: AT_WORK[stage], tone: "busy" } : STATES[state];
  }
  if (outcome === "accepted") return { label: outcome, tone: "good" };
  const isFault = !["conflict", "sent_back", "interrupted"].includes(outcome);
  return { label: words(outcome), tone: isFault ? "bad" : "neutral" };
}

/** The parameters of the address that narrow the list. */
export const FILTERS = ["status", "q", "category", "grade"] as const;
export type Filter = Record<(typeof FILTERS)[number], string>;

export function filterIn(query: URLSearchParams): Filter {
  return Object.fromEntries(FILTERS.map((name) => [name, query.get(name) ?? ""])) as Filter;
}

/** Each word of the text must be somewhere in the feature's id, description, category or steps. */
export function matches(feature: FeatureRecord, { status, q, category, grade }: Filter): boolean {
  if (status && stateOf(feature) !== status) return false;
  if (category && feature.category !== category) return false;
  if (grade && gradeOf(feature) !== grade) return false;
  if (!q.trim()) return true;
  const text = [feature.id, feature.description, feature.category, ...feature.details]
    .join("\n")
    .toLowerCase();
  return q
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
