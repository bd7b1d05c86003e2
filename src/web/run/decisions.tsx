// What a run asks of a person, and what then came of it.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { ServiceError } from "../../api/client.js";
import type { AnswerRequest } from "../../api/schemas.js";
import type { Approval } from "../../runs/events.js";
import { type Pending, PLAN } from "../../runs/pending.js";
import type { RunRecord } from "../../runs/record.js";
import { visible } from "../../text.js";
import { Field, Form, type FormDraft, type Submit } from "../parts/form.js";
import { moment } from "../parts/format.js";
import { LongText } from "../parts/text.js";
import { useDraft } from "../state/drafts.js";
import { useCan, useSession } from "../state/session.js";
import type { Timeline } from "./timeline.js";
import { gistOf, ToolInput } from "./tool-input.js";

const TITLES: Record<string, string> = {
  ask_user: "The agent has a question",
  [PLAN]: "Review the plan",
  feature_list: "Review the features",
};

/** A card stays once it has been on the page, since the person may have been answering it as it was decided. */
export function Decisions({
  run,
  timeline,
  onAnswer,
}: {
  run: RunRecord;
  timeline: Timeline;
  onAnswer(): void;
}): JSX.Element {
  const seen = useRef(new Map<string, Pending>()).current;
  for (const pending of run.pending_approvals) seen.set(pending.id, pending);
  return (
    <>
      {[...seen.values()].map((pending, index) => (
        <Decision
          key={pending.id}
          {...{ run, pending, onAnswer }}
          approval={timeline.approvals.get(pending.id)}
          isLatest={index === seen.size - 1}
        />
      ))}
    </>
  );
}

interface Props {
  run: RunRecord;
  pending: Pending;
  /** As the run's events have it. */
  approval: Approval | undefined;
  isLatest: boolean;
  onAnswer(): void;
}

function Decision({ run, pending, approval, isLatest, onAnswer }: Props): JSX.Element | null {
  const { client, caller } = useSession();
  const draftName = `runs/${run.id}/approvals/${pending.id}`;
  const unsent = useDraft<FormDraft>(draftName);
  const [own, setOwn] = useState<AnswerRequest & { isLate: boolean }>();
  const answer =
    (decision: AnswerRequest["decision"]): Submit =>
    async ({ text: reason }, key) => {
      const isLate = await client.answer(run.id, pending.id, { decision, reason }, key).then(
        () => false,
        (error) => (error instanceof ServiceError && error.status === 409) || Promise.reject(error),
      );
      setOwn({ decision, reason, isLate });
      onAnswer();
    };

  if (!own && run.pending_approvals.some(({ id }) => id === pending.id))
    return <PendingCard pending={pending} draft={draftName} answer={answer} />;

  const subject = gistOf(pending.input) || pending.tool;
  const result = describeResult(approval, own && !own.isLate ? own.decision : undefined);
  const lost = own ? own.isLate && own.reason : unheard(unsent.read(), approval, caller.name);
  if (own?.isLate || lost)
    return (
      <p class="notice bad prose" role="alert">
        <strong>
          Your {pending.tool === "ask_user" ? "answer" : own?.decision === "approve" ? "approval" : "denial"}{" "}
          came too late, and had no effect.
        </strong>{" "}
        {result}: {subject}
        {lost && `\nYou wrote: ${lost}`}
      </p>
    );
  if (!isLatest || run.stop_reason) return null;
  return (
    <p class="notice neutral clipped" role="status">
      {result}: {subject}
    </p>
  );
}

/** What was typed, unless it was sent and may be what decided the matter, with only the reply lost. */
function unheard(
  draft: FormDraft | undefined,
  approval: Approval | undefined,
  me: string,
): string | undefined {
  const mayBeOwn = !approval || approval.status === "pending" || (approval.by === me && approval.answer);
  return draft?.lastTry && mayBeOwn ? undefined : draft?.values.text;
}

function describeResult(approval: Approval | undefined, own: AnswerRequest["decision"] | undefined): string {
  if (!approval || approval.status === "pending") return own ? "Sent" : "No longer waiting";
  const { status, tool, by } = approval;
  if (status === "expired") return "Expired";
  const verb = status === "denied" ? "Denied" : tool === "ask_user" ? "Answered" : "Approved";
  return by ? `${verb} by ${by}` : verb;
}

function PendingCard({
  pending,
  draft,
  answer,
}: {
  pending: Pending;
  draft: string;
  answer(decision: AnswerRequest["decision"]): Submit;
}): JSX.Element {
  const mayApprove = useCan("approve");
  const { tool, input, reason, deadline } = pending;
  const { question, plan, calls } = Object(input);
  const title = Object.hasOwn(TITLES, tool) ? TITLES[tool] : `Approve ${tool}?`;

  const controls =
    tool === "ask_user" ? (
      <Form submit="Answer" draft={draft} onSubmit={answer("approve")}>
        <Field label="Your answer">
          <textarea name="text" rows={2} required />
        </Field>
      </Form>
    ) : (
      <div class="decision">
        <Form submit="Approve" onSubmit={answer("approve")} />
        <Form class="inline grow" submit="Deny" tone="plain" draft={draft} onSubmit={answer("deny")}>
          <input name="text" aria-label="Reason to deny" placeholder="A reason to deny (optional)" />
        </Form>
      </div>
    );

  return (
    <section class="card stack pending" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        <span class="muted small">Expires {moment(deadline)}</span>
      </div>
      {tool === "ask_user" ? (
        <LongText kind="markdown" offersSource text={String(question)} lines={Number.POSITIVE_INFINITY} />
      ) : (
        <p class="prose muted">{reason}</p>
      )}
      {tool === PLAN && <p class="prose">{visible(String(plan))}</p>}
      {tool === PLAN && calls?.map(plannedCall)}
      {tool !== "ask_user" && tool !== PLAN && <ToolInput input={input} exact />}
      {mayApprove ? controls : <p class="muted">This waits for someone who has the right to approve.</p>}
    </section>
  );
}

function plannedCall({ tool, input }: { tool: string; input: unknown }, index: number): JSX.Element {
  return (
    <div key={index}>
      <strong class="mono">{tool}</strong>
      <ToolInput input={input} exact />
    </div>
  );
}
