// What a person can do to a run that is under way, whether they come by the API or by a forge.

import { createHash } from "node:crypto";
import { UserError } from "../errors.js";
import { type Inbox, inboxOf } from "../loop/inbox.js";
import { randomDigits } from "../runs/id.js";
import { cancel, tellInbox, wake } from "../runs/orchestration.js";
import { markQueued } from "../runs/queued-messages.js";
import type { Run } from "../runs/run.js";
import askUser from "../tools/ask-user.js";
import type { JobServices } from "./services.js";

type Services = Pick<JobServices, "store" | "durable" | "secrets">;

/** Who speaks. What is said twice under one `key` has one effect. */
export interface Speaker {
  by: string;
  key?: string;
}

export interface Decision {
  decision: "approve" | "deny";
  reason?: string;
}

export class RunEnded extends UserError {
  constructor({ id }: Run) {
    super(`Run ${id} has ended.`, 409, { inTerminal: `Follow it up with: sixphase fork ${id} "…"` });
  }
}

/** Resolves to the message's id, once the run's inbox has it. */
export async function sendMessage(
  services: Services,
  run: Run,
  text: string,
  speaker: Speaker,
): Promise<string> {
  const { store, durable } = services;
  const messageId = idFor(speaker, "message");
  const isIn = async (inbox: Inbox | undefined): Promise<boolean> => {
    const place = inbox?.messages.indexOf(messageId) ?? -1;
    if (place >= 0) await markQueued(store.storage, run, messageId, place);
    return place >= 0;
  };
  if (speaker.key && (await isIn(await inboxNow(services, run)))) return messageId;
  if (run.progress.finished) throw new RunEnded(run);
  if (!run.plan.hasModel)
    throw new UserError(`Run ${run.id} only runs checks, and has no model to read a message.`, 409);

  await Promise.all([storeText(services, run, messageId, text, speaker), store.markWrittenTo(run.id)]);
  const { max_queued_messages } = run.spec.service;
  const limit = run.progress.messages + max_queued_messages;
  const hasAnswered = ({ messages }: Inbox): boolean =>
    messages.includes(messageId) || messages.length >= limit;
  const inbox = await tellInbox(durable, run, { name: "post", messageId, limit }, hasAnswered);
  if (await isIn(inbox)) return messageId;
  if (inbox.closed) throw new RunEnded(run);
  throw new UserError(
    `The agent has ${max_queued_messages} messages still to read, which is the limit. Try again later.`,
    429,
  );
}

/** Someone who writes to an agent that has asked a question is answering it. A message that it has read answers nothing new. */
export async function answerByMessage(
  services: Services,
  run: Run,
  speaker: Speaker,
  messageId: string,
): Promise<void> {
  if (run.events.some((event) => event.type === "message" && event.message_id === messageId)) return;
  const question = run.progress.pendingApprovals.find(({ tool }) => tool === askUser.name);
  if (question)
    await decide(
      services,
      run,
      question.id,
      { decision: "approve", reason: "See the message that follows." },
      speaker,
    );
}

export async function answerApproval(
  services: Services,
  run: Run,
  id: string,
  answer: Decision,
  speaker: Speaker,
): Promise<void> {
  const approval = [...run.progress.approvals.values()].find((candidate) => candidate.id === id);
  if (!approval)
    throw new UserError(
      `Run ${run.id} has no approval "${id}". Its record lists those that are pending.`,
      404,
    );
  if (speaker.key && (await inboxNow(services, run))?.answers[id]?.textId === idFor(speaker, id))
    return wake(services.durable, run.id);
  const tooLate = (what: string): UserError => new UserError(`Approval ${id} ${what}.`, 409);
  const { status, by, deadline } = approval;
  if (status === "approved" || status === "denied")
    throw tooLate(`has already been answered: it was ${status}${by ? ` by ${by}` : ""}`);
  if (run.progress.finished) throw new RunEnded(run);
  // The deadline holds even if nothing was running to notice it.
  if (status === "expired" || Date.now() > Date.parse(deadline)) throw tooLate(`expired at ${deadline}`);
  if (!(await decide(services, run, id, answer, speaker)))
    throw tooLate("has already been answered, or has expired");
}

/** Says whether the run has ended, or will end, as cancelled. */
export async function cancelFor(services: Services, run: Run, by: string): Promise<boolean> {
  const { finished } = run.progress;
  if (finished) return finished.status === "cancelled";
  await services.store.noteCanceller(run.id, by);
  return cancel(services, run);
}

/** Says whether this answer is the one that counts. The inbox keeps the first that reaches it. */
async function decide(
  services: Services,
  run: Run,
  approvalId: string,
  { decision, reason = "" }: Decision,
  speaker: Speaker,
): Promise<boolean> {
  const textId = idFor(speaker, approvalId);
  await storeText(services, run, textId, reason, speaker);
  const operation = { name: "answer", answer: { approvalId, decision, textId } } as const;
  const { answers } = await tellInbox(
    services.durable,
    run,
    operation,
    (inbox) => approvalId in inbox.answers,
  );
  await wake(services.durable, run.id);
  return answers[approvalId]?.textId === textId;
}

function idFor({ by, key }: Speaker, purpose: string): string {
  return key
    ? createHash("sha256")
        .update(JSON.stringify([by, key, purpose]))
        .digest("hex")
        .slice(0, 20)
    : randomDigits(10);
}

function storeText(
  { store, secrets }: Services,
  run: Run,
  id: string,
  text: string,
  { by }: Speaker,
): Promise<void> {
  return store.putMessage(run.id, id, { text: secrets.redact(text), by });
}

async function inboxNow({ durable }: Services, run: Run): Promise<Inbox | undefined> {
  return (await durable.readEntityState<Inbox>(inboxOf(run.id))).entityState;
}
