import type { Delta, RunEvent } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import { handle } from "./handler.js";
import { Media } from "./route.js";
import { ROUTES } from "./routes.js";

/** Azure cuts a response off after 230 seconds, so a stream ends cleanly before that and the client resumes. */
const STREAM_LIFETIME_MS = 200_000;
const HEARTBEAT_MS = 15_000;

export const getEvents = handle(ROUTES.getEvents, ["store"], async ({ run, query, headers }, { store }) => {
  const { after, limit } = query;
  const { Accept: accept = "" } = headers;
  if (accept.includes("application/json") && !accept.includes("text/event-stream")) {
    const next = after + limit < run.events.length ? after + limit : undefined;
    return { events: run.events.slice(after, after + limit), next };
  }
  return new Media(stream(run, after, store.storage.pollMs), {
    "content-type": "text/event-stream",
    "cache-control": "no-store",
  });
});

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
