import type { HttpRequest, HttpResponseInit } from "@azure/functions";
import { parse } from "../config/problems.js";
import type { Platform } from "../launch/orchestration.js";
import type { Delta, RunEvent } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import { runOf } from "./runs.js";
import { eventsQuerySchema } from "./schemas.js";

/** Azure cuts a response off after 230 seconds, so a stream ends cleanly before that and the client resumes. */
const STREAM_LIFETIME_MS = 200_000;
const HEARTBEAT_MS = 15_000;

export async function getEvents(request: HttpRequest, platform: Platform): Promise<HttpResponseInit> {
  const run = await runOf(request, platform);
  const { after, limit } = parse(eventsQuerySchema, {
    after:
      request.headers.get("last-event-id") ??
      request.query.get("after") ??
      request.query.get("cursor") ??
      undefined,
    limit: request.query.get("limit") ?? undefined,
  });

  const accept = request.headers.get("accept") ?? "";
  if (accept.includes("application/json") && !accept.includes("text/event-stream")) {
    const next = after + limit < run.events.length ? after + limit : undefined;
    return { jsonBody: { events: run.events.slice(after, after + limit), next } };
  }
  return {
    headers: { "content-type": "text/event-stream", "cache-control": "no-store" },
    body: stream(run, after, platform.store.storage.pollMs),
  };
}

function stream(run: Run, after: number, pollMs: number): ReadableStream<Uint8Array> {
  const endAt = Date.now() + STREAM_LIFETIME_MS;
  let sent = after;
  let detach = (): void => {};

  return new ReadableStream({
    start(controller) {
      const send = (text: string): void => controller.enqueue(Buffer.from(text));
      const end = (): void => {
        detach();
        controller.close();
      };
      const sendNew = (): void => {
        for (const event of run.events.slice(sent)) send(`id: ${event.seq}\n${frame(event)}`);
        sent = Math.max(sent, run.events.length);
        if (run.progress.finished) end();
      };
      const sendDelta = (delta: Delta): void => send(frame(delta));
      // If the store cannot be read now, the next poll tries again.
      const poll = setInterval(() => (Date.now() < endAt ? run.refresh().catch(() => {}) : end()), pollMs);
      const heartbeat = setInterval(() => send(":\n\n"), HEARTBEAT_MS);

      run.live.on("change", sendNew).on("delta", sendDelta);
      detach = () => {
        clearInterval(poll);
        clearInterval(heartbeat);
        run.live.off("change", sendNew).off("delta", sendDelta);
      };
      send("retry: 1000\n\n");
      sendNew();
    },
    cancel: () => detach(),
  });
}

function frame(event: RunEvent | Delta): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}
