import { specFor } from "../launch/pin.js";
import { clip, firstLine, tagged } from "../runs/markup.js";
import type { Run } from "../runs/run.js";
import type { RunSpec, Source } from "../runs/spec.js";
import type { BatchSpec } from "./batch.js";
import type { Attempt } from "./board.js";
import { FEATURE_LIST, type Feature } from "./list.js";
import type { Standing } from "./schedule.js";

/** What decides which features pass, and what passing means. */
const FROZEN_FILES = [FEATURE_LIST, "sixphase.yaml", "sixphase.yml"];

export interface Assignment {
  id: string;
  batch: BatchSpec;
  feature: Feature;
  attempt: Attempt;
}

export function coderSpec({ id, batch, feature, attempt }: Assignment, tip: Source): RunSpec {
  const { cues } = batch.coder.prompts;
  const { feedback, thinking_level: value, thinking_level_source: source } = attempt;
  const material = [
    tagged("sixphase", cues.feature),
    ...(feedback ? [tagged("sixphase", cues.feature_retry), tagged("tool_output", feedback)] : []),
  ];
  const job = { id, task: describeFeature(feature), source: tip, level: { value, source }, material };
  return inBatch(specFor(batch.coder, { ...job, profile: batch.profile, entries: batch.entries }), batch);
}

/** The critic gets the change and the coder's summary of it, and nothing of the coder's conversation. */
export function criticSpec({ id, batch, feature }: Assignment, coder: Run, patch: string): RunSpec {
  const { reasoning_summary = "", flags } = coder.progress.finished ?? {};
  const flagged = [
    ...new Set([...(flags?.tests_changed ?? []), ...(flags?.check_definitions_changed ?? [])]),
  ];
  // Not `^`, which also matches after a carriage return inside a line of the change.
  const files = patch
    .split(/(?<=\n)(?=diff --git )/)
    .map((file) => file.replace(/\nGIT binary patch\n.*/s, "\n(binary)\n"));
  // Git quotes unusual names in a header, so those are taken as flagged rather than missed.
  const isFlagged = (file: string): boolean => {
    const [header = ""] = file.split("\n", 1);
    return flagged.some((path) => header.includes(path) || header.includes('"'));
  };
  const room = batch.critic.workflow.context_budget / 2;
  const material = [
    tagged("sixphase", batch.critic.prompts.cues.feature_review),
    tagged("tool_output", reasoning_summary, { kind: "the author's summary" }),
    tagged("tool_output", flagged.join("\n") || "(none)", {
      kind: "changed tests, and changed files that define the checks",
    }),
    ...(flagged.length > 0
      ? [
          tagged("tool_output", clip(files.filter(isFlagged).join(""), room), {
            kind: "the diff of those files",
          }),
        ]
      : []),
    tagged("tool_output", clip(files.filter((file) => !isFlagged(file)).join(""), room) || "(empty)", {
      kind: "the diff of all other files",
    }),
  ];
  const job = {
    id,
    task: `Review the change made for this feature.\n\n${describeFeature(feature)}`,
    source: coder.spec.source,
    material,
  };
  const spec = specFor(batch.critic, { ...job, profile: batch.profile, entries: batch.entries });
  return { ...inBatch(spec, batch), seed: { run_id: coder.id } };
}

/** The gate is a run with no model, so it has a run's sandbox, approvals, events and recovery. */
export function gateSpec(
  { id, batch, feature, attempt }: Assignment,
  tip: Source,
  all: readonly Standing[],
): RunSpec {
  const pinned = { ...batch.coder, workflow: { ...batch.coder.workflow, name: "gate" } };
  const job = { id, task: `${feature.id}: ${firstLine(feature.description, 200)}`, source: tip, entries: [] };
  const spec = specFor(pinned, {
    ...job,
    profile: batch.profile,
    level: { value: "off", source: "workflow" },
  });
  const earlier = all
    .filter(({ status }) => status === "passing" && batch.limits.recheck_passing)
    .map(({ feature, attempts }) => ({
      id: feature.id,
      was_gated: attempts.some(({ outcome }) => outcome === "accepted"),
    }));
  return {
    ...inBatch(spec, batch),
    profile: batch.profile,
    seed: { run_id: attempt.run_id },
    gate: { feature_id: feature.id, earlier },
  };
}

function inBatch(spec: RunSpec, { id, limits }: BatchSpec): RunSpec {
  return { ...spec, batch: { id, max_cost_usd: limits.max_cost_usd }, frozen_files: FROZEN_FILES };
}

function describeFeature({ id, description, details }: Feature): string {
  return clip(
    [`Feature ${id}: ${description}`, ...details.map((detail) => `- ${detail}`)].join("\n"),
    50_000,
  );
}
