import type { JSX } from "preact";
import type { AttemptRecord, BatchRecord, FeatureRecord } from "../../jobs/features/record.js";
import { spendingOn } from "../../jobs/features/spending.js";
import { Badge } from "../parts/badge.js";
import { DelayNote } from "../parts/delay.js";
import { dollars } from "../parts/format.js";
import { Notice } from "../parts/notice.js";
import { LongText } from "../parts/text.js";
import { ProofView } from "../run/proof.js";
import { runLink } from "../state/address.js";
import { FeatureLink } from "./feature-link.js";
import { RetryOne } from "./go-on.js";
import { lookOf } from "./standing.js";

export function FeatureDetail({
  batch,
  feature,
}: {
  batch: BatchRecord;
  feature: FeatureRecord;
}): JSX.Element {
  const { id, details, depends_on, status, reason, attempts, current_run: run } = feature;
  const assumed = [
    ...feature.questions.map(
      ({ question, assumption }) =>
        `${question} ${assumption ? `Assumed: ${assumption}` : "Nobody answered."}`,
    ),
    ...feature.assumptions,
  ];
  return (
    <section class="feature-detail stack" aria-label={`Feature ${id}`}>
      {depends_on.length > 0 && (
        <p class="row">
          Depends on
          {depends_on.map((other) => (
            <FeatureLink key={other} batchId={batch.id} id={other} />
          ))}
        </p>
      )}
      {reason && !attempts.some((attempt) => attempt.reason === reason) && (
        <Notice tone="neutral">{reason}</Notice>
      )}
      {status === "staged" && (
        <Notice tone="neutral">
          It has passed its gate. It reaches the branch once the earlier features have been tested with it.
        </Notice>
      )}
      {run?.delay && (
        <Notice tone="warn">
          <DelayNote delay={run.delay} />
        </Notice>
      )}
      {run && (
        <a href={runLink(run.id)}>
          {run.pending_approvals.length > 0 ? "Waiting for a person" : `Watch iteration ${run.iterations}`}
        </a>
      )}
      <Lines heading="Steps" lines={details} />
      <Lines heading="Assumed" lines={assumed} />
      <RetryOne batch={batch} feature={feature} />
      {attempts.length === 0 ? (
        <p class="muted">
          {feature.passes
            ? "The list marks it as passing. Sixphase did not build it."
            : "It has had no attempt."}
        </p>
      ) : (
        <ol class="stack tight" aria-label="Attempts, newest first" reversed>
          {attempts
            .map((attempt, index) => (
              <Attempt key={attempt.run_id} attempt={attempt} number={index + 1} feature={feature} />
            ))
            .reverse()}
        </ol>
      )}
    </section>
  );
}

function Lines({ heading, lines }: { heading: string; lines: readonly string[] }): JSX.Element | null {
  if (lines.length === 0) return null;
  return (
    <div>
      <h3 class="overline">{heading}</h3>
      <ul class="bullets">
        {lines.map((line, index) => (
          <li key={index} class="prose">
            {line}
          </li>
        ))}
      </ul>
    </div>
  );
}

interface AttemptProps {
  attempt: AttemptRecord;
  number: number;
  feature: FeatureRecord;
}

function Attempt({ attempt, number, feature }: AttemptProps): JSX.Element {
  const { thinking_level, outcome, paused, proof, runs } = attempt;
  const { label, tone } = lookOf(attempt, feature);
  return (
    <li class="card stack tight">
      <div class="row">
        <h3>
          Attempt {number} <span class="muted">at {thinking_level}</span>
        </h3>
        <span class="grow">
          <Badge tone={tone}>{label}</Badge>
        </span>
        <span class="row small details">
          {Object.entries(runs).map(([stage, id]) => (
            <a key={stage} href={runLink(id)}>
              {stage}
            </a>
          ))}
          <span class="muted">{describeCost(attempt)}</span>
        </span>
      </div>
      {paused && (
        <p>Nothing is working on it. Its work is kept, and is taken up when the feature next has its turn.</p>
      )}
      <Reason attempt={attempt} isLatest={number === feature.attempts.length} />
      {proof && outcome === "accepted" && <ProofView proof={proof} />}
      {proof && outcome !== "accepted" && (
        <details>
          <summary class="small">What its checks showed</summary>
          <ProofView proof={proof} />
        </details>
      )}
    </li>
  );
}

function Reason({ attempt, isLatest }: { attempt: AttemptRecord; isLatest: boolean }): JSX.Element | null {
  const { outcome, reason, cause } = attempt;
  if (!reason) return null;
  if (outcome === "rejected") return <LongText kind="markdown" text={reason} />;
  if (outcome === null || ["sent_back", "conflict", "interrupted"].includes(outcome))
    return <LongText kind="prose" text={reason} />;
  const output = <Output reason={reason} cause={cause} />;
  if (isLatest) return output;
  return (
    <details>
      <summary class="small">What went wrong</summary>
      {output}
    </details>
  );
}

function Output({ reason, cause }: { reason: string; cause: string | null }): JSX.Element {
  if (!cause) return <LongText kind="output" text={reason} />;
  // The service has cut a cause to size, and either end of it may be what matters.
  return (
    <>
      <div class="code">{cause}</div>
      <details>
        <summary class="small">More of the output</summary>
        <div class="code">{reason}</div>
      </details>
    </>
  );
}

function describeCost(attempt: AttemptRecord): string {
  const { own, earlier } = spendingOn([attempt]);
  if (earlier === 0) return dollars(own);
  return `${own === 0 ? "" : `${dollars(own)}, and `}${dollars(earlier)} in an earlier batch`;
}
