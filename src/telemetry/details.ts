// What each kind of span says, in OpenTelemetry's GenAI conventions where they have a name for it.

import type { Usage } from "../models/cost.js";
import type { EventOf, RunEvent } from "../runs/events.js";
import { hasRepository } from "../runs/no-repository.js";
import { describeProof, PROOF_LISTS } from "../runs/proof.js";
import { roleFields } from "../runs/role.js";
import type { Run } from "../runs/run.js";
import { asMessages, type Span } from "./span.js";

/** A span without its place in the trace. With no `start`, it lasts no time. */
export type Detail = Omit<Span, "traceId" | "id" | "parentId" | "start" | "end"> & { start?: number };

export function runSpan({ spec, progress }: Run, finished: EventOf<"finished">): Detail {
  const { status, stop_reason, answer } = finished;
  const { batch_id, parent_id, trial, turn } = roleFields(spec.role);
  const proof = progress.verification?.proof;
  return {
    name: `invoke_agent ${spec.workflow.name}`,
    start: Date.parse(spec.created_at),
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": "anthropic",
      "sixphase.span": "run",
      "sixphase.status": status,
      "sixphase.stop_reason": stop_reason,
      "sixphase.verified": finished.verified ?? undefined,
      "sixphase.validated": progress.validated ?? undefined,
      "sixphase.has_repository": hasRepository(spec),
      "sixphase.proof.grade": proof?.grade,
      ...Object.fromEntries(PROOF_LISTS.map((list) => [`sixphase.proof.${list}`, proof?.[list].length])),
      "sixphase.iterations": progress.iteration,
      // Under a name of its own, so that adding up every span's cost counts each call once.
      "sixphase.run_cost_usd": finished.cost_usd ?? undefined,
      "sixphase.batch_id": batch_id ?? undefined,
      "sixphase.parent_id": parent_id ?? undefined,
      "sixphase.turn.first": turn?.first,
      "sixphase.turn.of": turn?.of,
      "sixphase.from_runs": spec.from_runs?.join() || undefined,
      "sixphase.trial": trial?.kind ?? "none",
      "error.type": status === "failed" ? stop_reason : undefined,
    },
    text: {
      "gen_ai.input.messages": asMessages("user", spec.task),
      "gen_ai.output.messages": answer && asMessages("assistant", answer, "stop"),
      "sixphase.output": finished.output && JSON.stringify(finished.output),
      "sixphase.proof": proof && describeProof(proof),
      "sixphase.summary": finished.reasoning_summary,
      "sixphase.reason": finished.error,
    },
  };
}

export function callSpan({ spec, events }: Run, call: EventOf<"model_call">): Detail {
  const { phase, model, stop_reason, cost_usd } = call;
  // What a reply said is stored in the same entry as its call, directly after it.
  const said = events[call.seq];
  const reasoning: Span["reasoning"] = { thinking_summary: call.thinking_summary, ...reasoningIn(said) };
  const output = reasoning.thinking ?? reasoning.critique ?? (said?.type === "reply" ? said.text : undefined);
  return {
    name: `chat ${model}`,
    isRemote: true,
    start: Date.parse(call.time) - call.duration_ms,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "anthropic",
      "gen_ai.request.model": model,
      "gen_ai.response.finish_reasons": stop_reason ? [stop_reason] : undefined,
      ...tokensOf(call.usage),
      "sixphase.span": "model",
      "sixphase.phase": phase,
      "sixphase.provider": call.fallback?.provider ?? spec.models.action.provider ?? "anthropic",
      "sixphase.cost_usd": cost_usd ?? undefined,
      "sixphase.critique.verdict": verdictIn(said),
      "error.type": stop_reason ? undefined : "broken_off",
    },
    text: { "gen_ai.output.messages": output && asMessages("assistant", output, stop_reason ?? "error") },
    reasoning,
  };
}

export function toolSpan({ events }: Run, result: EventOf<"tool_result">): Detail {
  const { call_id, tool, is_error, duration_ms = 0 } = result;
  const call = events.findLast(
    (event): event is EventOf<"tool_call"> => event.type === "tool_call" && event.call_id === call_id,
  );
  const denial = events
    .slice(call?.seq, result.seq)
    .find((event): event is EventOf<"denied"> => event.type === "denied" && event.call_id === call_id);
  return {
    name: `execute_tool ${tool}`,
    start: Date.parse(result.time) - duration_ms,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.id": call_id,
      "sixphase.span": "tool",
      "sixphase.safety.decision": denial ? "denied" : "allowed",
      "sixphase.safety.layer": denial?.layer,
      "error.type": is_error ? (denial ? "denied" : "tool_error") : undefined,
    },
    text: {
      "gen_ai.tool.call.arguments": JSON.stringify(call?.input),
      "gen_ai.tool.call.result": result.output,
    },
  };
}

/** Things that happen in an instant. They are spans, since a phase's own is sent only once it has ended. */
export function momentSpan(event: RunEvent): Detail | undefined {
  const moment = (attributes: Detail["attributes"], text?: Detail["text"]): Detail => ({
    name: event.type,
    attributes: { "sixphase.span": event.type, ...attributes },
    text,
  });
  switch (event.type) {
    case "denied":
      return moment(
        {
          "sixphase.safety.layer": event.layer,
          "sixphase.safety.rule": event.rule,
          "sixphase.tool": event.tool,
        },
        { "sixphase.reason": event.reason },
      );
    case "approval":
      return moment(
        {
          "sixphase.approval.id": event.id,
          "sixphase.approval.status": event.status,
          "sixphase.tool": event.tool,
        },
        { "sixphase.reason": event.reason },
      );
    case "retry":
      return moment({ "sixphase.wait_ms": event.wait_ms }, { "sixphase.reason": event.reason });
    case "stalled":
      return moment({}, { "sixphase.reason": event.reason });
    case "model_fallback":
      return moment(
        {
          "gen_ai.request.model": event.model,
          "sixphase.provider": event.provider,
          "sixphase.cause": event.cause,
        },
        { "sixphase.reason": event.reason },
      );
    case "check":
      return moment(
        { "sixphase.check.passed": event.passed, "sixphase.check.by": event.by },
        { "sixphase.check.command": event.command },
      );
    case "validation":
      return moment(
        { "sixphase.validation.accepted": event.problem === undefined },
        { "sixphase.reason": event.problem },
      );
    case "compaction":
      return moment({
        "sixphase.tokens_before": event.tokens_before,
        "sixphase.tokens_after": event.tokens_after,
      });
    case "notice":
    case "setup":
    case "fallback":
    case "profile":
    case "phase":
    case "forked":
    case "message":
    case "delegation":
    case "delegation_ended":
    case "conventions":
    case "instructions":
    case "skill":
    case "context":
    case "note":
    case "model_call":
    case "resumed":
    case "thinking_dropped":
    case "thought":
    case "critique":
    case "reply":
    case "tool_call":
    case "tool_result":
    case "conflict":
    case "branch":
    case "checkpoint":
    case "baseline_started":
    case "baseline":
    case "verification":
    case "finished":
      return undefined;
    default:
      return event satisfies never;
  }
}

/** The conventions count cached tokens as input, where the Anthropic API leaves them out. */
function tokensOf(usage: Usage): Detail["attributes"] {
  const { cache_creation_input_tokens: written, cache_read_input_tokens: read } = usage;
  return {
    "gen_ai.usage.input_tokens": usage.input_tokens + written + read,
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "gen_ai.usage.cache_creation.input_tokens": written,
    "gen_ai.usage.cache_read.input_tokens": read,
  };
}

function reasoningIn(event: RunEvent | undefined): NonNullable<Span["reasoning"]> {
  if (event?.type === "thought") return { thinking_summary: event.api_summary, thinking: event.text };
  if (event?.type !== "critique") return {};
  return { critique: [verdictIn(event), ...event.gaps.map((gap) => `- ${gap}`)].join("\n") };
}

function verdictIn(event: RunEvent | undefined): string | undefined {
  if (event?.type !== "critique") return undefined;
  return event.unreadable ? "unreadable" : event.verdict;
}
