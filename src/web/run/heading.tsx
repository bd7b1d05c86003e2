import type { ComponentChildren, JSX } from "preact";
import { isBatchId } from "../../jobs/ids.js";
import type { RunRecord } from "../../runs/record.js";
import { askedOf } from "../../runs/record-facts.js";
import { firstLine } from "../../text.js";
import { RunBadges } from "../parts/badge.js";
import { moment, repoName } from "../parts/format.js";
import { LongText } from "../parts/text.js";
import { Who } from "../parts/who.js";
import { batchLink, evaluationLink, runLink } from "../state/address.js";

const titleOf = (run: RunRecord): string => firstLine(askedOf(run), 160);

/** `children` are the buttons that act on the run. */
export function Heading({ run, children }: { run: RunRecord; children: ComponentChildren }): JSX.Element {
  const { forked_from, revision, turn, parent_id, batch_id, trial } = run;
  return (
    <div class="stack tight">
      <div class="row">
        <h1 class="grow prose">{titleOf(run)}</h1>
        {children}
      </div>
      <div class="row muted small details">
        <span class="row" role="status">
          <RunBadges run={run} />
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

/** A later turn's message is in its conversation. */
export function hasMoreThanTitle(run: RunRecord): boolean {
  return !run.turn && titleOf(run) !== run.task.trim();
}

/** All of what was asked, exactly as it was written. */
export function Asked({ run: { task, follow_up } }: { run: RunRecord }): JSX.Element {
  if (!follow_up) return <LongText kind="prose" text={task} lines={8} />;
  return (
    <div class="stack tight">
      <LongText kind="prose" text={follow_up} lines={8} />
      <div class="muted">
        <LongText kind="prose" text={`It follows: ${task}`} lines={3} />
      </div>
    </div>
  );
}
