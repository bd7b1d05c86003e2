import type { HttpRequest, HttpResponseInit } from "@azure/functions";
import { UserError } from "../errors.js";
import { randomDigits } from "../runs/id.js";
import { recordOf } from "../runs/record.js";
import type { Run } from "../runs/run.js";
import { askUser } from "../tools/ask-user.js";
import { type Api, readBody } from "./http.js";
import { ensureStarted, tellInbox, wake } from "./orchestration.js";
import { hasEnded, runOf } from "./runs.js";
import { type AnswerRequest, answerSchema, messageSchema } from "./schemas.js";

export async function sendMessage(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  const { text } = await readBody(request, messageSchema);
  if (run.progress.finished) throw hasEnded(run);

  const messageId = await storeText(api, run, text);
  const { max_queued_messages } = run.spec.service;
  const limit = run.progress.messages + max_queued_messages;
  const hasAnswered = ({ messages }: { messages: string[] }): boolean =>
    messages.includes(messageId) || messages.length >= limit;
  const inbox = await tellInbox(api, run, { name: "post", messageId, limit }, hasAnswered);
  if (!inbox.messages.includes(messageId)) {
    if (inbox.closed) throw hasEnded(run);
    throw new UserError(
      `The agent has ${max_queued_messages} messages still to read, which is the limit. Try again later.`,
      429,
    );
  }

  // Someone who writes to an agent that has asked a question is answering it.
  const question = run.progress.pendingApprovals.find(({ tool }) => tool === askUser.name);
  if (question)
    await decide(api, run, question.id, { decision: "approve", reason: "See the message that follows." });
  return { status: 202, jsonBody: { id: messageId } };
}

export async function answerApproval(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  const answer = await readBody(request, answerSchema);
  const id = request.params.approval_id ?? "";
  const approval = [...run.progress.approvals.values()].find((candidate) => candidate.id === id);
  if (!approval)
    throw new UserError(
      `Run ${run.id} has no approval "${id}". Its record lists those that are pending.`,
      404,
    );
  if (run.progress.finished) throw hasEnded(run);
  // The deadline holds even if nothing was running to notice it.
  if (approval.status === "pending" && Date.now() > Date.parse(approval.deadline)) {
    throw new UserError(`Approval ${id} expired at ${approval.deadline}.`, 409);
  }
  if (approval.status !== "pending" || !(await decide(api, run, id, answer))) {
    throw new UserError(`Approval ${id} has already been answered, or has expired.`, 409);
  }
  return { status: 202, jsonBody: { id, decision: answer.decision } };
}

export async function cancelRun(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  const { finished } = run.progress;
  if (finished && finished.status !== "cancelled") throw hasEnded(run);

  if (!finished) {
    const inbox = await tellInbox(api, run, { name: "cancel" }, ({ cancelled }) => cancelled);
    if (!inbox.cancelled) throw hasEnded(run);
    await api.store.markCancelled(run.id);
    await ensureStarted(api, run);
    await wake(api, run);
  }
  return { status: 202, jsonBody: recordOf(run) };
}

/** Makes sure that an unfinished run is being worked on. It does no harm to one that already is. */
export async function resumeRun(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  if (!run.progress.finished) {
    await ensureStarted(api, run);
    await wake(api, run);
  }
  return { status: 202, jsonBody: recordOf(run) };
}

/** Says whether this answer is the one that counts. The inbox keeps the first that reaches it. */
async function decide(
  api: Api,
  run: Run,
  approvalId: string,
  { decision, reason = "" }: AnswerRequest,
): Promise<boolean> {
  const textId = await storeText(api, run, reason);
  const operation = { name: "answer", answer: { approvalId, decision, textId } } as const;
  const { answers } = await tellInbox(api, run, operation, (inbox) => approvalId in inbox.answers);
  await wake(api, run);
  return answers[approvalId]?.textId === textId;
}

async function storeText({ store, secrets }: Api, run: Run, text: string): Promise<string> {
  const id = randomDigits(10);
  await store.putMessage(run.id, id, secrets.redact(text));
  return id;
}
