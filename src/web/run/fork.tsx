import type { JSX } from "preact";
import type { RunRecord } from "../../runs/record.js";
import { takesTurns } from "../../runs/record-facts.js";
import { DialogButton } from "../parts/dialog.js";
import { Field, type Submit } from "../parts/form.js";
import { amountOf, CapField, LevelField, levelOf } from "../parts/start-fields.js";
import { go, runLink } from "../state/address.js";
import { useSession } from "../state/session.js";

/** Without an iteration, this follows up on a finished run. */
export function Fork({ run, iteration }: { run: RunRecord; iteration?: number }): JSX.Element | null {
  const { client } = useSession();
  if (run.trial && run.trial.kind !== "shadow") return null;
  const fork: Submit = async ({ message, thinking_level, max_cost_usd }, key) => {
    const changes = {
      message,
      thinking_level: levelOf(thinking_level),
      max_cost_usd: amountOf(max_cost_usd),
    };
    go(runLink((await client.fork(run.id, { iteration, ...changes }, key)).id));
  };
  // A conversation is followed up by its next turn.
  const atEnd = takesTurns(run)
    ? { label: "Fork", title: "Fork the conversation" }
    : {
        label: "Follow up",
        buttonClass: run.branch ? undefined : "primary",
        title: "Follow up in a new run",
      };
  const wording =
    iteration === undefined
      ? atEnd
      : { label: "Fork from here", buttonClass: "link", title: `Fork after iteration ${iteration}` };
  return (
    <DialogButton {...wording} submit="Start" onSubmit={fork}>
      <p class="muted">
        The new run starts with the conversation and the files as they were at the end of{" "}
        {iteration === undefined ? "this run" : `iteration ${iteration}`}. No model call is repeated, and this
        run stays as it is.
      </p>
      <Field label="Message">
        <textarea name="message" rows={4} placeholder="What should the agent do from here?" />
      </Field>
      <div class="fields">
        <LevelField usual={`As before (${run.thinking_level})`} />
        <CapField usual="The workflow's" />
      </div>
    </DialogButton>
  );
}
