import { setTimeout as sleep } from "node:timers/promises";
import type { Message } from "@anthropic-ai/sdk/resources/messages";
import { type Model, withFallback } from "../config/models.js";
import { delaysOf } from "../config/service.js";
import type { Ending, StepOutcome } from "../loop/protocol.js";
import { advised, type Failure } from "../models/failure.js";
import { routeTo } from "../models/providers.js";
import { isThinking } from "../runs/transcript.js";
import { delayedFor, retryLater } from "./delays.js";
import { type BuildRequest, callOrFallBack } from "./fall-back.js";
import type { Step } from "./step.js";

export type Asked =
  | { kind: "reply"; message: Message }
  | { kind: "overflow" }
  | { kind: "interrupted"; outcome: StepOutcome<never> };

const LONGEST_BACKOFF_MS = 120_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;
/** Azure queues count in whole seconds, so a durable timer can fire up to this much too soon. */
const TIMER_ERROR_MS = 1000;

/** Calls the model, and says what the step should make of the response. */
export async function askModel(step: Step, model: Model, build: BuildRequest): Promise<Asked> {
  await finishWaiting(step);
  const { request, response } = await callOrFallBack(step, model, build);
  if (response.kind === "reply" || (response.kind === "outage" && response.isBusy))
    await step.services.endpoints.noteReply(request.model).catch(() => {}); // The next reply tries again.
  if (response.kind === "reply")
    return response.message.stop_reason === "model_context_window_exceeded" ? { kind: "overflow" } : response;
  if (response.kind === "cancelled" || step.signal.aborted) return end({ stop_reason: "cancelled" });

  switch (response.kind) {
    case "refused":
      return end(outOfMoney(step, response));
    case "busy":
      return wait(step, response.reason);
    case "outage":
      return waitOutOrGiveUp(step, model, response);
    case "too_long":
      return { kind: "overflow" };
    case "fatal":
      return end({ stop_reason: "model_error", error: response.reason });
  }
  const { transcript, events } = step.run;
  if (response.kind === "stale_thinking" && transcript.turns.some(({ block }) => isThinking(block))) {
    step.emit({ type: "thinking_dropped" });
    await step.save();
    return askModel(step, model, build);
  }
  const hasWorked = events.some((event) => event.type === "model_call" && event.phase === request.phase);
  return end({
    stop_reason: "model_error",
    error: response.reason,
    bad_request: hasWorked ? "later" : "first",
  });
}

/** The agent is not to blame for a cap that went on calls that failed. */
function outOfMoney({ run }: Step, { reason, isShared }: { reason: string; isShared?: true }): Ending {
  const { delay, unconfirmed, spent } = run.progress;
  const failure = run.events.findLast((event) => event.type === "retry" && !event.inherited);
  if (isShared || failure?.type !== "retry" || !(delay || unconfirmed.usd > spent))
    return { stop_reason: "budget", error: reason, shared_cap: isShared };
  return { stop_reason: "budget", error: `${reason} The last failure: ${failure.reason}`, in_outage: true };
}

/** An endpoint that has replied before will be back. One that never has is most likely the wrong one. */
async function waitOutOrGiveUp(
  step: Step,
  model: Model,
  outage: Failure & { kind: "outage" },
): Promise<Asked> {
  const { run, services } = step;
  const seconds = delaysOf(run.spec.service).first_answer_seconds;
  const hasReplied = async (): Promise<boolean> =>
    run.events.some((event) => event.type === "model_call" && !event.inherited) ||
    (await Promise.all(withFallback(model).map((one) => services.endpoints.hasReplied(one)))).includes(true);
  if (outage.isBusy || delayedFor(step) < seconds || (await hasReplied()))
    return wait(step, outage.reason, outage.retryAfterMs);

  const { variable } = routeTo(model).provider.endpoint(services.settings);
  const advice = `This endpoint has never replied to this service, and was tried for ${Math.round(delayedFor(step))} seconds. On the service's machine, "sixphase doctor" checks ${variable}, any proxy and the network. Then fork the run or start the batch again.`;
  return end({ stop_reason: "model_error", error: advised(outage.reason, advice) });
}

async function wait(step: Step, reason: string, retryAfterMs?: number): Promise<Asked> {
  const backoff = Math.min(1000 * 2 ** step.call.attempt, LONGEST_BACKOFF_MS) * (1 + Math.random() / 4);
  const ms = Math.ceil(Math.min(retryAfterMs || backoff, LONGEST_RETRY_AFTER_MS));
  return { kind: "interrupted", outcome: await retryLater(step, reason, ms) };
}

async function finishWaiting({ run, signal }: Step): Promise<void> {
  const last = run.events.at(-1);
  const left = last?.type === "retry" ? Date.parse(last.time) + last.wait_ms - Date.now() : 0;
  if (left > 0) await sleep(Math.min(left, TIMER_ERROR_MS), undefined, { signal });
}

function end(ending: Ending): Asked {
  return { kind: "interrupted", outcome: { kind: "stop", ending } };
}
