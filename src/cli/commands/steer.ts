import type { AnswerRequest } from "../../api/schemas.js";
import { UserError } from "../../errors.js";
import { isBatchId, isEvaluationId } from "../../jobs/ids.js";
import { describePending } from "../../runs/pending.js";
import type { RunRecord } from "../../runs/record.js";
import { isBranchless } from "../../runs/record-facts.js";
import { type Connection, connect } from "../terminal/connection.js";
import { mentionIfPaused } from "../terminal/paused.js";
import { say } from "../terminal/terminal.js";
import { sayIfUnreadable } from "../terminal/unreadable.js";
import { followEvaluation } from "./eval.js";
import { followBatch } from "./features.js";

export async function send(id: string, text: string): Promise<number> {
  const connection = await connect();
  await connection.client.send(id, text);
  say("Sent. The agent reads it before its next step.");
  await mentionIfPaused(connection, id);
  return 0;
}

export async function cancel(id: string): Promise<number> {
  const connection = await connect();
  const { client, host } = connection;
  await client.cancel(id);
  const record = await client.get(id).catch(sayIfUnreadable);
  if (!record) return endDamaged(connection, id);
  // A paused run has no process to end it, and ending it needs no model.
  if (isBatchId(id)) await followBatch(connection, id, { works: true });
  else if (isEvaluationId(id)) await followEvaluation(connection, id, { works: true });
  else if (host && (await host.engine.adopt(id))) {
    await host.engine.settled(id);
    // A log that has lost its end is found out only by a step.
    if (!(await client.get(id).catch(sayIfUnreadable))) return endDamaged(connection, id);
  }
  say(`Cancelled ${id}. ${whatIsKept(id, record)}`);
  return 0;
}

function whatIsKept(id: string, record: RunRecord): string {
  if (isEvaluationId(id)) return "Its results so far are kept.";
  return !isBatchId(id) && isBranchless(record)
    ? `Any files that it wrote are kept. List them with: sixphase files ${id}`
    : "Any changes so far are kept on its branch.";
}

/** It cannot say which runs are its own, but those have been cancelled with it. */
async function endDamaged({ host }: Connection, id: string): Promise<number> {
  if (host) {
    const { engine, services } = host;
    const store = await services.store();
    const ending = [id];
    for (const other of await engine.orphans()) if (await store.isCancelled(other)) ending.push(other);
    await Promise.all(ending.map(async (each) => (await engine.adopt(each)) && engine.settled(each)));
  }
  say(`Cancelled ${id}. Its files have been left as they are.`);
  return 0;
}

type Decide = (id: string, approvalId: string | undefined, options: { reason?: string }) => Promise<number>;

export function answering(decision: AnswerRequest["decision"]): Decide {
  return async (id, approvalId, { reason }) => {
    const connection = await connect();
    const { pending_approvals } = await connection.client.get(id);
    const pending = pending_approvals.find((approval) => approval.id === (approvalId ?? approval.id));
    const target = approvalId ?? pending?.id;
    if (!target) throw new UserError(`Run ${id} is not waiting for an answer.`);

    await connection.client.answer(id, target, { decision, reason });
    say(`${decision === "approve" ? "Approved" : "Denied"} ${pending ? describePending(pending) : target}`);
    await mentionIfPaused(connection, id);
    return 0;
  };
}
