import type { JSX } from "preact";
import type { RunRecord } from "../../runs/record.js";
import { describeFallback } from "../../runs/verdict.js";
import { DelayNote } from "../parts/delay.js";
import { Notice } from "../parts/notice.js";
import { runLink } from "../state/address.js";
import { Asked, hasMoreThanTitle } from "./heading.js";

/** What holds up a run that has not ended, or its delegated runs, and what else its user should know. */
export function UnderWay({
  run,
  unfinished,
}: {
  run: RunRecord;
  unfinished: readonly RunRecord[];
}): JSX.Element {
  const children = unfinished.filter(({ parent_id }) => parent_id === run.id);
  return (
    <>
      {children
        .filter(({ status }) => status === "waiting")
        .map((child) => (
          <a key={child.id} class="notice warn" href={runLink(child.id)}>
            The delegated {child.workflow} run is waiting for a person.
          </a>
        ))}
      {[run, ...children].map(
        ({ id, delay }) =>
          delay && (
            <Notice key={id} tone="warn">
              <DelayNote delay={delay} />
            </Notice>
          ),
      )}
      {[...run.notices, ...run.fallbacks.map(describeFallback)].map((text) => (
        <Notice key={text} tone="warn">
          {text}
        </Notice>
      ))}
      {hasMoreThanTitle(run) && (
        <section class="card stack tight" aria-label="Asked">
          <h2 class="overline">Asked</h2>
          <Asked run={run} />
        </section>
      )}
    </>
  );
}
