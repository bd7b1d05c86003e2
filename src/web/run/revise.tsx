import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { describePlace } from "../../jobs/revisions/comments.js";
import { visible } from "../../text.js";
import type { Comments } from "../diff/comments.js";
import { Dialog } from "../parts/dialog.js";
import { Field, type Submit } from "../parts/form.js";
import { amountOf, CapField, LevelField, levelOf } from "../parts/start-fields.js";
import { go, runLink } from "../state/address.js";
import { useCan, useSession } from "../state/session.js";

interface Props {
  /** That of the run or the feature batch whose branch it is. */
  id: string;
  branch: string;
}

export function Revise(props: Props): JSX.Element | null {
  const [opening, setOpening] = useState<object>();
  if (!useCan("run")) return null;
  return (
    <>
      <button type="button" class="primary" onClick={() => setOpening({})}>
        Revise
      </button>
      {opening && <ReviseDialog {...props} opening={opening} />}
    </>
  );
}

export function ReviseDialog({
  id,
  branch,
  opening,
  comments,
}: Props & { opening: object; comments?: Comments }): JSX.Element {
  const { client } = useSession();
  const written = comments?.written ?? [];
  const revise: Submit = async ({ text, update, thinking_level, max_cost_usd }, key) => {
    const request = {
      text,
      comments: written.length > 0 ? written : undefined,
      update: update ? update === "yes" : undefined,
      thinking_level: levelOf(thinking_level),
      max_cost_usd: amountOf(max_cost_usd),
    };
    const revision = await client.revise(id, request, key);
    comments?.remove(written);
    go(runLink(revision.id));
  };
  return (
    <Dialog opening={opening} title="Revise the branch" submit="Start" onSubmit={revise}>
      <p class="muted">
        A new run carries on from <code>{branch}</code> as it now is, with other people's commits. It adds its
        change to the same branch and pull request.
      </p>
      <Field label={written.length > 0 ? "What else should change?" : "What should change?"}>
        <textarea name="text" rows={written.length > 0 ? 2 : 4} required={written.length === 0} />
      </Field>
      {written.length > 0 && (
        <>
          {/* With other comments it is another request, so the form must give it another key. */}
          <input type="hidden" name="commented" value={JSON.stringify(written)} />
          <ul class="stack tight" aria-label="Your comments">
            {written.map((comment) => (
              <li key={describePlace(comment)} class="said">
                <div class="row small">
                  <code class="grow muted">{visible(describePlace(comment))}</code>
                  <button type="button" class="link" onClick={() => comments?.remove([comment])}>
                    Discard
                  </button>
                </div>
                <p class="prose">{comment.text}</p>
              </li>
            ))}
          </ul>
        </>
      )}
      <div class="fields">
        <Field label="Merge the base in">
          <select name="update">
            <option value="">If they conflict</option>
            <option value="yes">Yes</option>
            <option value="no">No</option>
          </select>
        </Field>
        <LevelField usual="Default" />
        <CapField usual="The workflow's" />
      </div>
    </Dialog>
  );
}
