import { z } from "zod";
import type { RunEvent } from "./events.js";

export const delaySchema = z.object({
  reason: z.string().describe("What is being waited for."),
  since: z.string().describe("When the wait began."),
});
export type Delay = z.infer<typeof delaySchema>;

/** What a run waits for after an event. A delay lasts from its first failure until the run gets somewhere. */
export function delayAfter(delay: Delay | null, event: RunEvent): Delay | null {
  switch (event.type) {
    case "retry":
      return { reason: event.reason, since: delay?.since ?? event.time };
    case "stalled":
      return { reason: event.reason, since: delay?.since ?? event.since };
    case "model_call":
      return event.stop_reason === null ? delay : null;
    case "model_fallback":
    case "notice":
      return delay;
    default:
      return null;
  }
}

/** For a batch or an evaluation, which has been held up since the first of its runs was. */
export function oldestDelay(delays: readonly (Delay | null | undefined)[]): Delay | null {
  return delays.flatMap((delay) => delay ?? []).sort((a, b) => a.since.localeCompare(b.since))[0] ?? null;
}
