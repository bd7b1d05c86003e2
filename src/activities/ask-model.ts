import type { Message } from "@anthropic-ai/sdk/resources/messages";
import { affordableOutput, costOf, totalTokens, worstCase } from "../model/cost.js";
import type { ModelRequest } from "../model/request.js";
import { isThinking } from "../runs/transcript.js";
import type { StepOutcome } from "./protocol.js";
import { type Step, stop } from "./step.js";

export type Asked =
  | { kind: "reply"; message: Message }
  | { kind: "overflow" }
  | { kind: "interrupted"; outcome: StepOutcome<never> };

/** A reply limited to less than this is unlikely to be worth its input. */
const LEAST_OUTPUT = 256;
const LONGEST_BACKOFF_MS = 120_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;

/** Calls the model if the call's worst case fits the run's caps, and records what it cost. */
export async function askModel(step: Step, build: () => ModelRequest): Promise<Asked> {
  const { run, signal, call } = step;
  const request = withinCaps(step, build());
  if (typeof request === "string") return interrupted(stop("budget", request));

  const { phase, model } = request;
  const startedAt = performance.now();
  const response = await step.services.model(request, {
    spec: run.spec,
    signal,
    onText: (text) => run.live.emit("delta", { type: "delta", phase, iteration: call.iteration, text }),
  });
  if (response.usage) {
    step.emit({
      type: "model_call",
      phase,
      model: model.id,
      stop_reason: response.kind === "reply" ? response.message.stop_reason : null,
      usage: response.usage,
      cost_usd: costOf(model, response.usage),
      duration_ms: Math.round(performance.now() - startedAt),
    });
  }

  if (response.kind === "reply") {
    return response.message.stop_reason === "model_context_window_exceeded" ? { kind: "overflow" } : response;
  }
  if (signal.aborted) return interrupted(stop("cancelled"));
  if (response.kind === "too_long") return { kind: "overflow" };
  if (response.kind === "outage") {
    const backoff = Math.min(1000 * 2 ** call.attempt, LONGEST_BACKOFF_MS) * (1 + Math.random() / 4);
    const ms = Math.ceil(Math.min(response.retryAfterMs || backoff, LONGEST_RETRY_AFTER_MS));
    step.emit({ type: "retry", reason: response.reason, wait_ms: ms });
    return interrupted({ kind: "wait", ms });
  }
  if (response.kind === "stale_thinking" && run.transcript.turns.some(({ block }) => isThinking(block))) {
    step.emit({ type: "thinking_dropped" });
    await step.save();
    return askModel(step, build);
  }
  return interrupted(stop("model_error", response.reason));
}

/** Lowers the output limit until the worst case fits, or says which cap is in the way. */
function withinCaps({ run }: Step, request: ModelRequest): ModelRequest | string {
  const { max_cost_usd, max_total_tokens = Number.POSITIVE_INFINITY } = run.spec.workflow;
  const { spent, usage } = run.progress;
  const { model, inputAtMost } = request;

  const byCost = affordableOutput(model, inputAtMost, max_cost_usd - spent);
  if (byCost < LEAST_OUTPUT) {
    const needed = worstCase(model, inputAtMost, LEAST_OUTPUT).toFixed(4);
    return `The run has spent $${spent.toFixed(4)} of its $${max_cost_usd} cap, and the next call could cost $${needed}. Raise it with --max-cost or max_cost_usd.`;
  }
  const byTokens = max_total_tokens - totalTokens(usage) - inputAtMost;
  if (byTokens < LEAST_OUTPUT) {
    return `The run has used ${totalTokens(usage)} of its ${max_total_tokens} tokens, and the next call might not fit. Raise max_total_tokens.`;
  }
  return { ...request, maxOutput: Math.min(request.maxOutput, model.max_output_tokens, byCost, byTokens) };
}

function interrupted(outcome: StepOutcome<never>): Asked {
  return { kind: "interrupted", outcome };
}
