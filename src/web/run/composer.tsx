import type { JSX } from "preact";
import type { RunRecord } from "../../runs/record.js";
import { Badge } from "../parts/badge.js";
import { Form, type FormDraft, type Submit } from "../parts/form.js";
import { go, runLink } from "../state/address.js";
import { useDraft } from "../state/drafts.js";
import { useCan, useSession } from "../state/session.js";

/** What is being written to a run. If it ends first, the next turn or a follow-up takes the same draft. */
export const messageDraft = (id: string): string => `runs/${id}/message`;

export function Composer({ run, onSent }: { run: RunRecord; onSent(): void }): JSX.Element | null {
  const { client } = useSession();
  const mayRun = useCan("run");
  const hasDraft = useDraft<FormDraft>(messageDraft(run.id)).read() !== undefined;
  const send: Submit = async ({ text = "" }, key) => {
    if (run.stop_reason) return go(runLink((await client.fork(run.id, { message: text }, key)).id));
    await client.send(run.id, text, key).finally(onSent);
  };

  if (run.stop_reason && !(mayRun && hasDraft)) return null;
  return (
    <div class="stack tight">
      {run.stop_reason && (
        <p class="muted small">The run has ended, and this was still being written or sent.</p>
      )}
      {mayRun && (
        <Form
          class="inline"
          submit={run.stop_reason ? "Send as a follow-up" : "Send"}
          tone="plain"
          draft={messageDraft(run.id)}
          onSubmit={send}
        >
          <textarea
            name="text"
            rows={1}
            aria-label="Message to the agent"
            placeholder="Send the agent a message"
            required
          />
        </Form>
      )}
      <div role="status" class="stack tight">
        {run.queued_messages.map((text, index) => (
          <p key={index} class="prose small">
            <Badge tone="neutral">queued for the next iteration</Badge> {text}
          </p>
        ))}
      </div>
    </div>
  );
}
