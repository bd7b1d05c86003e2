import type { JSX } from "preact";
import type { BatchRecord, FeatureRecord } from "../../jobs/features/record.js";
import { Gauge } from "../charts/gauge.js";
import type { Tone } from "../parts/badge.js";
import { counted } from "../parts/format.js";
import { OutsideLink } from "../parts/text.js";
import { batchLink, runLink } from "../state/address.js";
import { GoOn } from "./go-on.js";
import { gradeOf } from "./standing.js";

/** The answer to "can I merge this?", with the branch and what can be done next. */
export function Verdict({ batch }: { batch: BatchRecord }): JSX.Element {
  const { status, branch, pull_request, features, latest_batch, latest_revision, next } = batch;
  const { tone, heading, text } = verdictOn(batch);
  const commands = [...batch.checks, ...(batch.e2e ? [batch.e2e] : [])];
  const merge = next.find(({ action }) => action?.kind === "merge");
  return (
    <section class={`card stack batch-verdict is-${tone}`} aria-label="Verdict">
      <div class="row">
        <div class="grow answer">
          <h2>{heading}</h2>
          <p>
            {text} {latest_batch && <a href={batchLink(latest_batch)}>Open the latest batch</a>}
            {latest_revision && !latest_batch && (
              <a href={runLink(latest_revision)}>A revision has since worked on the branch.</a>
            )}
          </p>
        </div>
        {status !== "running" && !latest_batch && (
          <div class="row">
            <GoOn batch={batch} />
          </div>
        )}
      </div>
      {status === "running" && (
        <Gauge share={features.filter(({ passes }) => passes).length / (features.length || 1)} />
      )}
      {branch && (
        <dl class="batch-facts">
          <dt>Branch</dt>
          <dd>
            <code>{branch}</code>
            {merge?.action?.into && (
              <>
                , for <code>{merge.action.into}</code>
              </>
            )}{" "}
            <span class="muted">in {batch.repo}</span>
          </dd>
          {pull_request && <dt>Pull request</dt>}
          {pull_request && (
            <dd>
              <OutsideLink url={pull_request} />
            </dd>
          )}
          <dt>Proof</dt>
          <dd>{describeGrades(batch)}</dd>
          {commands.length > 0 && <dt>Checked by</dt>}
          {commands.length > 0 && (
            <dd class="row commands">
              {commands.map((command) => (
                <code key={command}>{command}</code>
              ))}
            </dd>
          )}
        </dl>
      )}
      {merge && !latest_batch && (
        <details class="small">
          <summary>The git commands that merge it</summary>
          <p class="code">{merge.command}</p>
        </details>
      )}
    </section>
  );
}

interface Answer {
  tone: Tone;
  heading: string;
  text: string;
}

function verdictOn(batch: BatchRecord): Answer {
  const { status, branch, error, features, preparation, accepted } = batch;
  if (status === "running") return whileRunning(batch);
  if (batch.latest_batch)
    return {
      tone: "neutral",
      heading: "A later batch has taken over",
      text: "This is how things stood when this one ended.",
    };

  const failed = [...preparation, ...features].filter((feature) => feature.status === "failed").length;
  const wayOn =
    failed > 0 ? ` ${counted(failed, "feature")} failed, and will not be tried again unless you ask.` : "";
  if (!branch)
    return status === "completed"
      ? { tone: "neutral", heading: "Nothing to merge", text: "There was nothing left to build." }
      : {
          tone: status === "failed" ? "bad" : "neutral",
          heading: "Nothing to merge",
          text: `No feature was accepted.${wayOn}`,
        };

  const passing = features.filter(({ passes }) => passes).length;
  const share =
    passing === features.length
      ? "Every feature passes"
      : `${passing} of ${counted(features.length, "feature")} ${passing === 1 ? "passes" : "pass"}`;
  const tally =
    accepted.length === passing
      ? `${share}.`
      : `${share}, and this batch added ${accepted.length || "none"}.`;
  if (error)
    return { tone: "bad", heading: "Stopped early: read why before you merge", text: `${tally}${wayOn}` };
  if (status !== "completed")
    return {
      tone: "warn",
      heading: "Only part of the work can be merged",
      text: `${tally} The branch has nothing of the rest.${wayOn}`,
    };
  const unproven = features.filter((feature) => feature.passes && gradeOf(feature) !== "proven").length;
  if (unproven > 0)
    return {
      tone: "warn",
      heading: "Read it closely",
      text: `${tally} No test among the checks shows the change of ${counted(unproven, "feature")}.`,
    };
  return hasCautions(batch) || batch.latest_revision
    ? { tone: "warn", heading: "Read what follows before you merge", text: tally }
    : { tone: "good", heading: "Ready for your review", text: tally };
}

function whileRunning({ cancelled_by, error, next, delay, branch, features }: BatchRecord): Answer {
  const left = features.filter(({ status }) =>
    ["pending", "working", "retrying", "staged"].includes(status),
  ).length;
  const text = [
    left > 0 && `${counted(left, "feature")} to go.`,
    branch ? "The branch has only what has been accepted so far." : "There is nothing to merge yet.",
  ]
    .filter(Boolean)
    .join(" ");
  if (cancelled_by || error)
    return { tone: "neutral", heading: "Stopping", text: "It ends once the runs under way have." };
  if (next.some(({ action }) => action?.kind === "answer"))
    return { tone: "warn", heading: "Waiting for a person", text };
  return delay
    ? { tone: "warn", heading: "Delayed", text }
    : { tone: "busy", heading: "Still working", text };
}

/** No gate can tell whether these matter. */
function hasCautions({ preparation, features, audit, notices }: BatchRecord): boolean {
  const isInDoubt = (feature: FeatureRecord): boolean => {
    const proof = feature.attempts.at(-1)?.proof;
    const edited = proof ? [...proof.changed, ...proof.removed, ...proof.still_failing] : [];
    return (
      gradeOf(feature) === "weakened" || [...edited, ...feature.questions, ...feature.assumptions].length > 0
    );
  };
  return audit.length + notices.length > 0 || [...preparation, ...features].some(isInDoubt);
}

function describeGrades({ features }: BatchRecord): string {
  const grades = features.filter(({ passes }) => passes).map(gradeOf);
  const parts = (["proven", "unproven", "weakened", "failed", undefined] as const).flatMap((grade) => {
    const count = grades.filter((one) => one === grade).length;
    return count > 0 ? `${count} ${grade ?? "not graded"}` : [];
  });
  return parts.join(", ") || "No feature passes yet.";
}
