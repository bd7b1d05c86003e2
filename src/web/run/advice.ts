// The answer to "can I merge this?", as far as a record gives one.

import type { BranchState } from "../../runs/branch-state.js";
import { meets } from "../../runs/proof.js";
import type { RunRecord } from "../../runs/record.js";
import type { Tone } from "../parts/badge.js";

export interface Advice {
  tone: Tone;
  headline: string;
  because: string;
}

const ENDINGS: Record<Exclude<NonNullable<RunRecord["stop_reason"]>, "answered">, string> = {
  max_iterations: "The agent ran out of iterations.",
  budget: "The run reached a cap on its spending.",
  stuck: "The agent kept repeating itself.",
  blocked: "The agent said that it could not go on.",
  checks_failed: "The checks kept failing.",
  guardrail: "A guardrail or a hook stopped the run.",
  refused: "The model refused.",
  model_error: "The model's API failed.",
  workspace_error: "The checkout, the sandbox or the delivery failed.",
  cancelled: "The run was cancelled.",
};

/** What has become of a run's branch. `state` is undefined until the service has looked. */
export interface Since {
  state: BranchState | null | undefined;
  /** A newer revision. */
  later: RunRecord | undefined;
}

/** A batch's runs reach its branch only through a gate. */
export const isMergeable = ({ commit, batch_id }: RunRecord): boolean => commit !== null && batch_id === null;

/** Undefined for a run that answered and left nothing for a person to merge. */
export function adviceOn(run: RunRecord, { state, later }: Since): Advice | undefined {
  if (later || state === "moved") {
    const because =
      later?.stop_reason === null
        ? "A revision is working on it now."
        : "It has changed since this run, so this page does not show what you would merge.";
    return { tone: "warn", headline: "The branch has moved on", because };
  }
  const advice = adviceOnResult(run);
  if (state === "gone")
    return {
      tone: "neutral",
      headline: "The branch is gone",
      because: "It has been merged and removed, or deleted.",
    };
  if (advice?.tone !== "good" || state === "as_left") return advice;
  return state === undefined
    ? { tone: "neutral", headline: "Looking at the branch…", because: "It may have changed since this run." }
    : {
        tone: "warn",
        headline: "Check the branch first",
        because:
          "The change is proven, but the repository did not say whether the branch is still at its commit.",
      };
}

function adviceOnResult(run: RunRecord): Advice | undefined {
  const { stop_reason, required_grade, verified, proof } = run;
  if (stop_reason && stop_reason !== "answered") {
    const tone = stop_reason === "cancelled" && !isMergeable(run) ? "neutral" : "bad";
    return {
      tone,
      headline: isMergeable(run) ? "Do not merge" : "Not finished",
      because: ENDINGS[stop_reason],
    };
  }
  if (!isMergeable(run)) return undefined;
  if (verified === null)
    return { tone: "warn", headline: "Test it yourself", because: "Nothing has checked this change." };
  if (!verified) {
    const because =
      proof?.grade === "weakened"
        ? "The checks pass only because they were weakened."
        : "The checks do not pass.";
    return { tone: "bad", headline: "Do not merge as it is", because };
  }
  if (required_grade && !meets(required_grade, run))
    return {
      tone: "bad",
      headline: "Do not merge as it is",
      because: `The change had to be ${required_grade}, and is not.`,
    };
  return proof?.grade === "proven"
    ? {
        tone: "good",
        headline: "Ready for your review",
        because:
          "The checks pass, and a test shows the change. Only the diff can show that it is what you asked for.",
      }
    : {
        tone: "warn",
        headline: "Read it closely",
        because: "The checks pass, but no test shows what the change does.",
      };
}
