import { messageOf } from "../errors.js";
import type { Ending, StepOutcome } from "../loop/protocol.js";
import { strayChild } from "../runs/child.js";
import type { Outcome } from "../runs/events.js";
import { policyOf } from "../runs/orchestration.js";
import { readOutput } from "../runs/output.js";
import { ownerOf } from "../runs/owner.js";
import type { Run } from "../runs/run.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import { announce } from "./announce.js";
import { publish } from "./publish.js";
import { withholdBrokenAnswer } from "./screen-output.js";
import { type Activity, done, type Step } from "./step.js";
import { type Account, summarise } from "./summarise.js";

/** Ends the run, however it got here: the summary, the branch, the record, and clearing up. */
export const finish: Activity<"finish"> = async (step, { ending, messageIds }) => {
  const { run } = step;
  const { store, workspaces, settings, mcp } = step.services;
  await mcp.release(run.id);
  if (!run.progress.finished) {
    const child = await strayChild(store, run);
    if (child) return endChild(step, child);
    await recordOutcome(step, ending, messageIds);
  }

  await store.saveRecord(run);
  await workspaces.remove(run.id);
  await workspaces
    .release(ownerOf(run))
    .catch((error) => console.warn(`The session of run ${run.id} is left to time out. ${messageOf(error)}`));
  const failure = await announce(run, "run.finished", "finished", settings.webhookSecret);
  // No event can follow `finished`.
  if (failure) console.warn(`The webhook for the end of run ${run.id} was not delivered: ${failure}.`);
  return done(null);
};

/** Only its own orchestration can bring a child to an end. This step is then called again. */
async function endChild(step: Step, child: Run): Promise<StepOutcome<never>> {
  if (!child.progress.finished) await step.services.store.markCancelled(child.id);
  if (step.run.progress.child !== child.id)
    step.emit({ type: "delegation", run_id: child.id, workflow: child.spec.workflow.name });
  return { kind: "delegate", runId: child.id, policy: policyOf(child) };
}

async function recordOutcome(step: Step, intended: Ending, messageIds: readonly string[]): Promise<void> {
  const { run, services } = step;
  const { progress } = run;
  await withholdBrokenAnswer(step);
  const stored = await step.once<Account | string>("summary", () => summarise(step, intended));
  // Before format 7, the summary was all that was stored.
  const account = typeof stored === "string" ? { summary: stored } : stored;
  // If this fails a worst case may stay on a ledger, which is safe, and must not keep the run from ending.
  if (run.plan.hasModel) await services.budgets.close(run.plan.caps, run).catch(() => {});
  const { failure, ...published } = await publish(step, intended, account);
  const ending: Ending = failure ? { stop_reason: "workspace_error", error: failure } : intended;
  const { stop_reason } = ending;
  const isAnswered = stop_reason === "answered";
  const undelivered = await Promise.all(
    messageIds.slice(progress.messages).map(async (id) => {
      const message = await orDamage(services.store.message(run.id, id));
      return message instanceof DamagedError ? message.message : message.text;
    }),
  );
  const cancelled_by = stop_reason === "cancelled" ? await cancellerOf(step) : undefined;

  step.emit({
    type: "finished",
    status: isAnswered ? "completed" : stop_reason === "cancelled" ? "cancelled" : "failed",
    ...ending,
    error: ending.error ?? null,
    cancelled_by,
    answer: progress.answer,
    output: isAnswered ? outputOf(run) : undefined,
    reasoning_summary: account.summary,
    subject: account.subject,
    // What a validator accepted is handed over only by a run that completes.
    verified: progress.validated && !isAnswered ? false : progress.verified,
    ...published,
    unread_messages: [...progress.unseenMessages, ...undelivered],
    cost_usd: progress.cost,
  });
  await step.save();
}

function outputOf({ spec: { workflow }, progress }: Run): Outcome["output"] {
  if (progress.validation?.output) return progress.validation.output;
  const read = workflow.output_schema && readOutput(workflow.output_schema, progress.answer ?? "");
  return read?.ok ? read.value : undefined;
}

async function cancellerOf({ run: { id, plan }, services: { store } }: Step): Promise<string | undefined> {
  return (await store.canceller(id)) ?? (plan.parentId && (await store.canceller(plan.parentId)));
}
