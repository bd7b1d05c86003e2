import { z } from "zod";
import { isRunId, newRunId } from "../../runs/id.js";
import type { SendToQueue, Storage } from "../../storage/storage.js";
import { poll, within } from "../../system/time-limit.js";
import { RETRY_QUEUE } from "../features/batch.js";
import { ok, problem, type Verdict } from "./findings.js";
import { folderOf } from "./marks.js";
import { describeError } from "./remedies.js";

const probeSchema = z.strictObject({ deployment_check: z.string().refine(isRunId) });

/** Sends a message down the real queue, and waits for its trigger's receipt, which any instance may write. */
export async function tryQueue(
  storage: Storage,
  sendToQueue: SendToQueue,
  seconds: number,
  remedies: { queue: string; trigger: string },
): Promise<Verdict> {
  const id = newRunId();
  let isSent = false;
  const verdict = await within(seconds, async (signal) => {
    await storage.put(`${folderOf(id)}/sent`, "");
    await sendToQueue(RETRY_QUEUE, JSON.stringify({ deployment_check: id }));
    isSent = true;
    await poll(() => storage.get(`${folderOf(id)}/received`), signal);
    return ok(`a message on ${RETRY_QUEUE} reached its trigger`);
  }).catch((error) =>
    isSent
      ? problem(
          `A message went onto ${RETRY_QUEUE}, but its trigger did not fire. ${describeError(error)}`,
          remedies.trigger,
        )
      : problem(`No message could be put on ${RETRY_QUEUE}. ${describeError(error)}`, remedies.queue),
  );
  await within(10, () => storage.remove(folderOf(id))).catch(() => {}); // A later check's cleanup takes it.
  return verdict;
}

/** For the queue's trigger. Says whether the message was a check's. Such a message never fails, so it raises no poison alert. */
export async function receiveProbe(storage: Storage, body: unknown): Promise<boolean> {
  const id = probeSchema.safeParse(body).data?.deployment_check;
  if (!id) return false;
  const acknowledge = async (): Promise<void> => {
    if (await storage.get(`${folderOf(id)}/sent`)) await storage.put(`${folderOf(id)}/received`, id);
  };
  await acknowledge().catch(() => {}); // The check reports that no receipt came.
  return true;
}
