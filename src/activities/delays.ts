import { delaysOf } from "../config/service.js";
import type { StepOutcome } from "../loop/protocol.js";
import type { Delay } from "../runs/delay.js";
import type { EventBody, EventOf } from "../runs/events.js";
import { announce } from "./announce.js";
import type { Step } from "./step.js";

export interface StallWatch {
  /** Something has arrived. */
  heard(): void;
  stop(): Promise<void>;
}

/** Puts on record why the step must be tried again, and tells the orchestrator when. */
export async function retryLater(
  step: Step,
  reason: string,
  ms: number,
  cause?: Pick<EventOf<"retry">, "is_cold_start">,
): Promise<StepOutcome<never>> {
  step.emit({ type: "retry", reason, wait_ms: ms, ...cause });
  // Nothing runs during the wait, so this is the last chance to tell of it in time.
  if (isNews(step, ms)) await step.save().then(() => announceDelay(step));
  return { kind: "wait", ms };
}

/** How long the run has been delayed, in seconds. */
export function delayedFor({ run }: Step): number {
  const { delay } = run.progress;
  return delay ? (Date.now() - Date.parse(delay.since)) / 1000 : 0;
}

/** Shows the run as delayed for as long as a call to a model is silent. */
export function watchForStall(step: Step, model: string): StallWatch {
  const seconds = delaysOf(step.run.spec.service).notify_after_seconds;
  let isStalled = false;
  let recorded: Promise<unknown> = Promise.resolve();
  // The call matters more than the news of it, so a failure to store that is let go.
  const record = (event: EventBody): void => {
    isStalled = event.type === "stalled";
    recorded = recorded
      .then(() => step.run.append({ iteration: step.call.iteration, events: [event] }))
      .then(() => (isNews(step, 0) ? announceDelay(step) : undefined))
      .catch(() => {});
  };
  const timer = setTimeout(() => {
    const since = new Date(Date.now() - seconds * 1000).toISOString();
    record({ type: "stalled", reason: `A call to ${model} is open, but nothing is arriving`, since });
  }, seconds * 1000);
  return {
    heard() {
      timer.refresh();
      if (isStalled) record({ type: "resumed" });
    },
    async stop() {
      clearTimeout(timer);
      await recorded;
    },
  };
}

/** Whether the webhook has yet to hear of a delay that will be a long one in `moreMs`. */
function isNews(step: Step, moreMs: number): boolean {
  const { spec, progress } = step.run;
  if (!spec.service.webhook_url || (progress.delay && step.run.has(idOf(progress.delay)))) return false;
  return delayedFor(step) + moreMs / 1000 >= delaysOf(spec.service).notify_after_seconds;
}

async function announceDelay({ run, services }: Step): Promise<void> {
  const { delay } = run.progress;
  if (!delay) return;
  const failure = await announce(run, "run.delayed", idOf(delay), services.settings.webhookSecret);
  await run.note(idOf(delay), null, failure ? [`The webhook was not delivered: ${failure}.`] : []);
}

function idOf({ since }: Delay): string {
  return `delayed-${Date.parse(since)}`;
}
