import type { JSX } from "preact";
import type { RunRecord } from "../../runs/record.js";
import { takesTurns } from "../../runs/record-facts.js";
import { Dialog } from "../parts/dialog.js";
import { Field, type Submit } from "../parts/form.js";
import { amountOf, CapField, LevelField, levelOf } from "../parts/start-fields.js";
import { go, runLink } from "../state/address.js";
import { useLoaded } from "../state/polling.js";
import { useCan, useSession } from "../state/session.js";

/** False for a workflow that only a program has, or that the config no longer has. */
export function useIsRunnable(workflow: string): boolean {
  const { client } = useSession();
  const { value: options } = useLoaded(() => client.startOptions(), [client]);
  return !options || options.workflows.some(({ name }) => name === workflow);
}

export function useCanFork({ workflow, is_gate, trial }: RunRecord): boolean {
  const isRunnable = useIsRunnable(workflow);
  return useCan("run") && isRunnable && !is_gate && (!trial || trial.kind === "shadow");
}

/** A conversation is followed up by its next turn. */
export const followUpLabel = (run: RunRecord): string => (takesTurns(run) ? "Fork" : "Follow up");

/** Without an iteration, this follows up on a finished run. */
export function ForkDialog({
  run,
  opening,
}: {
  run: RunRecord;
  opening: { iteration?: number };
}): JSX.Element {
  const { client } = useSession();
  const { iteration } = opening;
  const fork: Submit = async ({ message, thinking_level, max_cost_usd }, key) => {
    const changes = {
      message,
      thinking_level: levelOf(thinking_level),
      max_cost_usd: amountOf(max_cost_usd),
    };
    go(runLink((await client.fork(run.id, { iteration, ...changes }, key)).id));
  };
  const atEnd = takesTurns(run) ? "Fork the conversation" : "Follow up in a new run";
  return (
    <Dialog
      opening={opening}
      title={iteration ? `Fork after iteration ${iteration}` : atEnd}
      submit="Start"
      onSubmit={fork}
    >
      <p class="muted">
        The new run starts with the conversation and the files as they were at the end of{" "}
        {iteration ? `iteration ${iteration}` : "this run"}. No model call is repeated, and this run stays as
        it is.
      </p>
      <Field label="Message">
        <textarea name="message" rows={4} placeholder="What should the agent do from here?" />
      </Field>
      <div class="fields">
        <LevelField usual={`As before (${run.thinking_level})`} />
        <CapField usual="The workflow's" />
      </div>
    </Dialog>
  );
}
