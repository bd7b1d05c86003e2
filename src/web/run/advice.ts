// The answer to "can I merge this?", as far as a record gives one.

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

/** Undefined for a run that answered and left nothing for a person to merge. `later` is a newer revision of its branch. */
export function adviceOn(run: RunRecord, later: RunRecord | undefined): Advice | undefined {
  const { stop_reason, commit, batch_id, required_grade, verified, proof } = run;
  // A batch's runs reach its branch only through a gate.
  const isMergeable = commit !== null && batch_id === null;
  if (later) {
    const because = later.stop_reason
      ? "A later revision has added to the branch, so this page does not show what you would merge."
      : "A revision is working on the branch now.";
    return { tone: "warn", headline: "The branch has moved on", because };
  }
  if (stop_reason && stop_reason !== "answered") {
    const tone = stop_reason === "cancelled" && !isMergeable ? "neutral" : "bad";
    return { tone, headline: isMergeable ? "Do not merge" : "Not finished", because: ENDINGS[stop_reason] };
  }
  if (!isMergeable) return undefined;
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
