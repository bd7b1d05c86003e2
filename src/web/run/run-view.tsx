import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { isBatchId } from "../../jobs/ids.js";
import type { RunRecord } from "../../runs/record.js";
import { takesTurns } from "../../runs/record-facts.js";
import { describeFallback } from "../../runs/verdict.js";
import { firstLine } from "../../text.js";
import { StatusBadge, VerdictBadge } from "../parts/badge.js";
import { DelayNote } from "../parts/delay.js";
import { moment, repoName } from "../parts/format.js";
import { Notice } from "../parts/notice.js";
import { LongText } from "../parts/text.js";
import { Who } from "../parts/who.js";
import { batchLink, evaluationLink, runLink } from "../state/address.js";
import { Changes } from "./changes.js";
import { Conversation } from "./conversation.js";
import { Fork } from "./fork.js";
import { Iterations } from "./iterations.js";
import { useLiveRun } from "./live-run.js";
import { Meters } from "./meters.js";
import { NextTurn } from "./next-turn.js";
import { Outcome } from "./outcome.js";
import { Revise } from "./revise.js";
import { Cancel, Composer, PendingCard } from "./steering.js";
import { isUnreadable, Unopened } from "./unopened.js";

const TABS = ["Iterations", "Diff"] as const;

interface Props {
  id: string;
  unfinished: readonly RunRecord[];
  isOnline: boolean;
}

export function RunView({ id, unfinished, isOnline }: Props): JSX.Element {
  const { record, timeline } = useLiveRun(id, isOnline);
  const [tab, setTab] = useState<(typeof TABS)[number]>("Iterations");
  const run = record.value;
  if (!run || isUnreadable(record.error)) return <Unopened id={id} noun="run" error={record.error} />;

  return (
    <>
      <Heading run={run} />
      <div class="run">
        <div class="stack">
          {run.pending_approvals.map((pending) => (
            <PendingCard key={pending.id} runId={id} pending={pending} />
          ))}
          {unfinished
            .filter(({ parent_id, status }) => parent_id === id && status === "waiting")
            .map((child) => (
              <a key={child.id} class="notice warn" href={runLink(child.id)}>
                The delegated {child.workflow} run is waiting for a person.
              </a>
            ))}
          {[run, ...unfinished.filter(({ parent_id }) => parent_id === id)].map(
            ({ id: key, delay }) =>
              delay && (
                <Notice key={key} tone="warn">
                  <DelayNote delay={delay} />
                </Notice>
              ),
          )}
          {run.turn && <Conversation run={run} of={run.turn.of} />}
          {run.stop_reason && <Outcome run={run} />}
          {[...run.notices, ...run.fallbacks.map(describeFallback)].map((text) => (
            <Notice key={text} tone="warn">
              {text}
            </Notice>
          ))}
          {!run.is_gate && <Composer run={run} delivered={timeline.messageIds} />}
          {takesTurns(run) && <NextTurn run={run} />}
          <div class="tabs">
            {TABS.map((name) => (
              <button key={name} type="button" aria-pressed={name === tab} onClick={() => setTab(name)}>
                {name}
              </button>
            ))}
          </div>
          <div class="stack" hidden={tab !== "Iterations"}>
            <Iterations run={run} timeline={timeline} />
          </div>
          {tab === "Diff" && <Changes run={run} tree={timeline.tree} />}
        </div>
        <Meters run={run} timeline={timeline} />
      </div>
    </>
  );
}

function Heading({ run }: { run: RunRecord }): JSX.Element {
  const title = firstLine(run.task, 160);
  const { forked_from, revision, turn, parent_id, batch_id, trial } = run;
  return (
    <div class="stack tight">
      <div class="row">
        <h1 class="grow prose">{title}</h1>
        {!run.stop_reason && <Cancel id={run.id} noun="run" />}
        {run.stop_reason && !run.is_gate && <Fork run={run} />}
        {run.stop_reason && run.branch && <Revise id={run.id} branch={run.branch} />}
      </div>
      <div class="row muted small details">
        <span class="row" role="status">
          <StatusBadge status={run.status} />
          <VerdictBadge run={run} />
        </span>
        {run.repo ? (
          <span title={run.repo}>
            {repoName(run.repo)} at <code>{run.base_commit.slice(0, 7)}</code>
          </span>
        ) : (
          <span>No repository</span>
        )}
        <span>
          {run.workflow}, thinking {run.thinking_level}
        </span>
        <time dateTime={run.created_at}>{moment(run.created_at)}</time>
        <Who of={run} />
        <code>{run.id}</code>
        {revision && (
          <span>
            Revises <code>{revision.branch}</code>
          </span>
        )}
        {revision && <Earlier {...revision} />}
        {turn && <a href={runLink(turn.of)}>The turn before it</a>}
        {[...new Set(run.from_runs)].map((id) => (
          <a key={id} href={runLink(id)}>
            Given the result of <code>{id}</code>
          </a>
        ))}
        {forked_from && (
          <a href={runLink(forked_from.run_id)}>Forked after iteration {forked_from.iteration}</a>
        )}
        {parent_id && <a href={runLink(parent_id)}>Parent run</a>}
        {batch_id && <a href={batchLink(batch_id)}>Feature board</a>}
        {trial?.kind === "evaluation" && <a href={evaluationLink(trial.of)}>Evaluation</a>}
      </div>
      {title !== run.task.trim() && (
        <details>
          <summary class="small">The whole task</summary>
          <LongText kind="prose" text={run.task} />
        </details>
      )}
    </div>
  );
}

/** A revision of a batch's branch may carry on no conversation. */
function Earlier({ first, of }: NonNullable<RunRecord["revision"]>): JSX.Element {
  const isOfBatch = isBatchId(first);
  return (
    <>
      {(of || !isOfBatch) && <a href={runLink(of ?? first)}>The run before it</a>}
      {isOfBatch && <a href={batchLink(first)}>Feature board</a>}
    </>
  );
}
