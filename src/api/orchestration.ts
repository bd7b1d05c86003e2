import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../errors.js";
import { EMPTY_INBOX, type Inbox, type InboxOperation, inboxOf, WAKE } from "../loop/inbox.js";
import { ORCHESTRATOR } from "../loop/orchestrator.js";
import { initialState, LOOP_VERSION } from "../loop/state.js";
import type { Run } from "../runs/run.js";
import type { Api } from "./http.js";

const CONFIRM_WITHIN_MS = 60_000;

export async function startOrchestration({ durable }: Api, { spec }: Run): Promise<void> {
  const { thinking_level, thought_mode, max_iterations, context_budget } = spec.workflow;
  const input = initialState(spec.id, {
    level: thinking_level,
    mode: thought_mode,
    maxIterations: max_iterations,
    contextBudget: context_budget,
  });
  await durable.startNew(ORCHESTRATOR, { instanceId: spec.id, input, version: String(LOOP_VERSION) });
}

/** Undefined if the engine has no such orchestration. */
export function orchestrationStatus({ durable }: Api, id: string): Promise<string | undefined> {
  return durable.getStatus(id).then(
    ({ runtimeStatus }) => runtimeStatus,
    (error) => (messageOf(error).includes("HTTP 404") ? undefined : Promise.reject(error)),
  );
}

/** A run is stored before its orchestration starts, and a crash or a twin request can come in between. */
export function ensureStarted(api: Api, run: Run): Promise<void> {
  return api.store.storage.exclusive(`starts/${run.id}`, async () => {
    const status = await orchestrationStatus(api, run.id);
    await run.refresh();
    if (!status && run.events.length === 0) await startOrchestration(api, run);
  });
}

/** Signals the inbox and waits until it shows the effect, or shows that it had closed. A signal has no reply. */
export async function tellInbox(
  { durable }: Api,
  run: Run,
  operation: InboxOperation,
  hasTakenEffect: (inbox: Inbox) => boolean,
): Promise<Inbox> {
  await durable.signalEntity(inboxOf(run.id), operation.name, operation);
  const deadline = Date.now() + CONFIRM_WITHIN_MS;
  for (let pause = 20; Date.now() < deadline; pause = Math.min(pause * 1.5, 500)) {
    const inbox = (await durable.readEntityState<Inbox>(inboxOf(run.id))).entityState ?? EMPTY_INBOX;
    if (hasTakenEffect(inbox) || inbox.closed) return inbox;
    await sleep(pause);
  }
  throw new UserError(
    "The run's inbox has not confirmed the request, which may still take effect. Check the run's events.",
    504,
  );
}

export async function wake({ durable }: Api, run: Run): Promise<void> {
  await durable.raiseEvent(run.id, WAKE, {}).catch((error) => {
    if (!messageOf(error).includes("No instance")) throw error; // It has just finished.
  });
}
