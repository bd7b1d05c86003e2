import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunRecord } from "../../runs/record.js";
import { Field, Form, type Submit } from "../parts/form.js";
import { go, runLink } from "../state/address.js";
import { useCan, useSession } from "../state/session.js";
import { messageDraft, TAKEN, wasTaken } from "./composer.js";
import { useIsRunnable } from "./fork.js";

export function NextTurn({ run: { id, workflow } }: { run: RunRecord }): JSX.Element | null {
  const { client } = useSession();
  const isRunnable = useIsRunnable(workflow);
  const [isTaken, setTaken] = useState(false);
  const send: Submit = async ({ text = "" }, key) => {
    const isOld = await wasTaken(client, id, text, key);
    setTaken(isOld);
    if (!isOld) go(runLink((await client.revise(id, { text }, key)).id));
  };

  if (!useCan("run")) return null;
  if (!isRunnable)
    return (
      <p class="muted small prose">
        This service cannot run the workflow {workflow}. Take the next turn from the program that can.
      </p>
    );
  return (
    <Form class="stack tight" submit="Take the next turn" draft={messageDraft(id)} onSubmit={send}>
      <Field label="Your next message">
        <textarea name="text" rows={2} placeholder="It follows the conversation's latest turn" required />
      </Field>
      {isTaken && <p role="status">{TAKEN}</p>}
    </Form>
  );
}
