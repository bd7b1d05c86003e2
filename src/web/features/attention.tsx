import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { BatchRecord, FeatureRecord } from "../../jobs/features/record.js";
import { atMost } from "../../runs/proof.js";
import { firstLine } from "../../text.js";
import { Badge, type Tone } from "../parts/badge.js";
import { DelayNote } from "../parts/delay.js";
import { LongText } from "../parts/text.js";
import { runLink } from "../state/address.js";
import { FeatureLink } from "./feature-link.js";
import { gradeOf, lookOf } from "./standing.js";

const SHOWN_AT_FIRST = 3;
const LONGEST_GIST = 200;

interface Group {
  heading: string;
  tone: Tone;
  items: { key: string; view: ComponentChildren }[];
}

/** All that a person has to answer, mend or judge. It is absent if there is nothing. */
export function Attention({ batch }: { batch: BatchRecord }): JSX.Element | null {
  const groups = groupsOf(batch).filter(({ items }) => items.length > 0);
  if (groups.length === 0) return null;
  return (
    <section class="stack tight" aria-label="Needs a person">
      <h2 class="overline">Needs a person</h2>
      <div class="card batch-attention">
        {groups.map((group) => (
          <GroupView key={group.heading} {...group} />
        ))}
      </div>
    </section>
  );
}

function GroupView({ heading, tone, items }: Group): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  return (
    <div>
      <h3>
        <Badge tone={tone}>
          {heading}
          {items.length > 1 && ` · ${items.length}`}
        </Badge>
      </h3>
      <div>
        <ul aria-label={heading}>
          {(isWhole ? items : items.slice(0, SHOWN_AT_FIRST)).map(({ key, view }) => (
            <li key={key} class="entry">
              {view}
            </li>
          ))}
        </ul>
        {items.length > SHOWN_AT_FIRST && (
          <button type="button" class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
            {isWhole ? "Show fewer" : `Show ${items.length - SHOWN_AT_FIRST} more`}
          </button>
        )}
      </div>
    </div>
  );
}

function groupsOf(batch: BatchRecord): Group[] {
  const { error, delay, sweep, audit, notices } = batch;
  const all = [...batch.preparation, ...batch.features];
  const about = (feature: FeatureRecord, text: ComponentChildren, key = ""): Group["items"][number] => ({
    key: `${feature.id} ${key}`,
    view: (
      <>
        <FeatureLink batchId={batch.id} id={feature.id} /> {text}
      </>
    ),
  });
  const waitsOf = (
    run: NonNullable<BatchRecord["sweep"]>,
    author?: string,
  ): { key: string; view: JSX.Element }[] =>
    run.pending_approvals.map(({ id, tool, input, reason }) => ({
      key: id,
      view: (
        <>
          <span class="prose">{tool === "ask_user" ? String(Object(input).question) : reason}</span>{" "}
          <a href={runLink(run.id)}>{tool === "ask_user" ? "Answer" : "Review"}</a>
          {tool === "feature_list" && author && (
            <>
              {" "}
              · <a href={runLink(author)}>The planner's run</a>
            </>
          )}
        </>
      ),
    }));

  return [
    {
      heading: "Stopped early",
      tone: "bad",
      items: error ? [{ key: "error", view: <Message text={error} /> }] : [],
    },
    {
      heading: "Waiting",
      tone: "warn",
      items: [
        ...all.flatMap((one) =>
          (one.current_run ? waitsOf(one.current_run, one.attempts.at(-1)?.run_id) : []).map(
            ({ key, view }) => about(one, view, key),
          ),
        ),
        ...(sweep ? waitsOf(sweep) : []),
      ],
    },
    {
      heading: "Delayed",
      tone: "warn",
      items: delay
        ? [
            {
              key: "delay",
              view: (
                <>
                  <DelayNote delay={delay} />
                  <p class="muted">It keeps trying, and the wait uses no attempt.</p>
                </>
              ),
            },
          ]
        : [],
    },
    {
      heading: "Failed",
      tone: "bad",
      items: all
        .filter(({ status }) => status === "failed")
        .map((one) => about(one, <Described feature={one} note={whyFailed(one)} />)),
    },
    {
      heading: "Weakened tests",
      tone: "warn",
      items: all
        .filter((one) => gradeOf(one) === "weakened")
        .map((one) =>
          about(
            one,
            <Described
              feature={one}
              note={atMost(3, one.attempts.at(-1)?.proof?.weakened ?? []).join(", ")}
            />,
          ),
        ),
    },
    {
      heading: "Unanswered",
      tone: "warn",
      items: all.flatMap((one) =>
        one.questions.map(({ question, assumption }) =>
          about(
            one,
            <>
              {question}
              {assumption && <p class="muted">Assumed: {assumption}</p>}
            </>,
            question,
          ),
        ),
      ),
    },
    {
      heading: "Assumed",
      tone: "neutral",
      items: all.flatMap((one) => one.assumptions.map((text) => about(one, text, text))),
    },
    {
      heading: "Audit",
      tone: "neutral",
      items: audit.map(({ run_id, part, findings, error }) => ({
        key: run_id,
        view: (
          <>
            <a href={runLink(run_id)}>{part}</a>
            {findings === null ? (
              <p class="prose">{error ? `Not audited. ${error}` : "Not audited yet."}</p>
            ) : (
              <LongText kind="markdown" text={findings} lines={6} />
            )}
          </>
        ),
      })),
    },
    {
      heading: "Notices",
      tone: "neutral",
      items: notices.map((text) => ({ key: text, view: <Message text={text} /> })),
    },
  ];
}

function Described({ feature, note }: { feature: FeatureRecord; note: string }): JSX.Element {
  return (
    <>
      {firstLine(feature.description, 80)} <span class="gist muted small">{note}</span>
    </>
  );
}

/** Part of a long cause could mislead, so that is left for the feature's detail, as are a critic's reasons. */
function whyFailed(feature: FeatureRecord): string {
  const last = feature.attempts.at(-1);
  const ending = last ? `Attempt ${feature.attempts.length}: ${lookOf(last, feature).label}.` : "";
  const cause = last?.outcome === "rejected" ? "" : (feature.cause ?? "").replace(/\s+/g, " ").trim();
  return cause.length <= LONGEST_GIST ? `${ending} ${cause}` : ending;
}

/** A line of Sixphase's own, which a command's output may follow. */
function Message({ text }: { text: string }): JSX.Element {
  const [lead, ...rest] = text.trim().split("\n");
  return (
    <div class="stack tight">
      <p class="prose">{lead}</p>
      {rest.length > 0 && <LongText kind="output" text={rest.join("\n")} />}
    </div>
  );
}
