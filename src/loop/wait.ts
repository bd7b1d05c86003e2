import type { DurableOrchestrationContext, Task } from "durable-functions";

/** A deterministic piece of an orchestration. Call one with `yield*`. */
export type Flow<Result = void> = Generator<Task, Result, unknown>;

/** An external event that carries nothing. It only tells a waiting orchestrator to look again. */
export const WAKE = "wake";

/** Waits, holding no worker, for a wake-up or for `time`, and says whether it was woken. */
export function* wokenBefore(durable: DurableOrchestrationContext, time: number): Flow<boolean> {
  const fireAt = structuredClone(durable.currentUtcDateTime);
  fireAt.setTime(time);
  const timer = durable.createTimer(fireAt);
  yield durable.Task.any([timer, durable.waitForExternalEvent(WAKE)]);
  if (timer.isCompleted) return false;
  timer.cancel();
  return true;
}
