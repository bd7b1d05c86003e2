import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Client, ServiceError } from "../../api/client.js";
import type { RunRecord } from "../../runs/record.js";
import { Badge } from "../parts/badge.js";
import { Form, type FormDraft, type Submit } from "../parts/form.js";
import { go, runLink } from "../state/address.js";
import { useDraft } from "../state/drafts.js";
import { useCan, useSession } from "../state/session.js";

/** What is being written to a run. If it ends first, the next turn or a follow-up takes the same draft. */
export const messageDraft = (id: string): string => `runs/${id}/message`;

/** For a run that has ended. A message that it took under this key, with only the reply lost, must not be sent on. */
export function wasTaken(client: Client, id: string, text: string, key: string): Promise<boolean> {
  return client.send(id, text, key).then(
    () => true,
    (error) => (error instanceof ServiceError && error.status === 409 ? false : Promise.reject(error)),
  );
}

export const TAKEN = "The run had already got that message, so it has not been sent again.";

export function Composer({ run, onSent }: { run: RunRecord; onSent(): void }): JSX.Element | null {
  const { client } = useSession();
  const mayRun = useCan("run");
  const hasDraft = useDraft<FormDraft>(messageDraft(run.id)).read() !== undefined;
  const [isTaken, setTaken] = useState(false);
  const send: Submit = async ({ text = "" }, key) => {
    if (!run.stop_reason) await client.send(run.id, text, key).finally(onSent);
    else if (await wasTaken(client, run.id, text, key)) setTaken(true);
    else go(runLink((await client.fork(run.id, { message: text }, key)).id));
  };

  if (isTaken) return <p role="status">{TAKEN}</p>;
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
