import type { DurableClient } from "durable-functions";
import { type Inbox, inboxOf } from "../../loop/inbox.js";
import { newRunId } from "../../runs/id.js";
import { poll } from "../../system/time-limit.js";
import { removeInbox } from "../retention/prune.js";
import { ok, type Verdict } from "./findings.js";

/** Posts to an inbox that belongs to no run, so that it needs neither the run store nor an orchestration. */
export async function tryEntity(durable: DurableClient, signal: AbortSignal): Promise<Verdict> {
  const id = newRunId();
  const inbox = inboxOf(id);
  const hasIt = async (): Promise<boolean | undefined> =>
    (await durable.readEntityState<Inbox>(inbox)).entityState?.messages.includes(id);

  await durable.signalEntity(inbox, "post", { name: "post", messageId: id, limit: 1 });
  // Even when the time is up, since an engine that comes back would apply the post, and keep the inbox for ever.
  await poll(hasIt, signal).finally(() => removeInbox(durable, id));
  return ok("an inbox took a message, and showed it");
}
