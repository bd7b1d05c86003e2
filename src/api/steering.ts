import type { HttpRequest, HttpResponseInit } from "@azure/functions";
import { randomDigits } from "../runs/id.js";
import { recordOf } from "../runs/record.js";
import { type Api, readBody } from "./http.js";
import { ensureStarted, tellInbox, wake } from "./orchestration.js";
import { hasEnded, runOf } from "./runs.js";
import { messageSchema } from "./schemas.js";

export async function sendMessage(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  const { text } = await readBody(request, messageSchema);
  if (run.progress.finished) throw hasEnded(run);

  const messageId = randomDigits(10);
  await api.store.putMessage(run.id, messageId, text);
  const isAccepted = await tellInbox(api, run, { name: "post", messageId }, ({ messages }) =>
    messages.includes(messageId),
  );
  if (!isAccepted) throw hasEnded(run);
  return { status: 202, jsonBody: { id: messageId } };
}

export async function cancelRun(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  const { finished } = run.progress;
  if (finished && finished.status !== "cancelled") throw hasEnded(run);

  if (!finished) {
    if (!(await tellInbox(api, run, { name: "cancel" }, ({ cancelled }) => cancelled))) throw hasEnded(run);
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
