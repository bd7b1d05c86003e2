import type { MessageCreateParamsBase, TextBlockParam } from "@anthropic-ai/sdk/resources/messages";
import { z } from "zod";
import type { FallbackCause, Model } from "../config/models.js";
import { thinkingAt } from "./thinking.js";

export type ModelPhase =
  "thinking" | "critique" | "action" | "compaction" | "summary" | "guardrail" | "triage";

export interface ModelRequest {
  phase: ModelPhase;
  model: Model;
  params: Omit<MessageCreateParamsBase, "model" | "max_tokens">;
  /** The output limit to ask for. A tight budget lowers it. */
  maxOutput: number;
  inputAtMost: number;
  /** The hashes of the images in `params`, oldest first. Each stands in for its image's data until the request is sent. */
  images?: string[];
  /** Present if `model` stands in for the one that the workflow names. */
  fallback?: Fallback;
}

export interface Fallback {
  /** The provider that the fallback is reached through. */
  provider: NonNullable<Model["provider"]>;
  /** The model that the workflow names. */
  in_place_of: string;
  /** Why that one did not answer. */
  cause: FallbackCause;
}

export const CACHED = { cache_control: { type: "ephemeral" } } as const;

/** A breakpoint looks back 20 blocks, so these three find a cached prefix that is up to 59 blocks behind. */
const FROM_THE_END = [0, 20, 40];

/** The API adds a preamble of its own for tools and output formats. */
export const PREAMBLE_TOKENS = 1000;

export interface Brief {
  system: string;
  /** Blocks that the next call of this kind will repeat, and perhaps add to. */
  lasting?: string[];
  question: string;
  maxOutput: number;
  /** The shape of the reply, if it is to be JSON. */
  schema?: z.ZodType;
}

/** A call in a fresh context, outside any conversation. */
export function briefRequest(phase: ModelPhase, model: Model, brief: Brief): ModelRequest {
  const { system, lasting = [], question, maxOutput, schema } = brief;
  const content: TextBlockParam[] = [
    ...lasting.map((text, index): TextBlockParam => {
      const isBreakpoint = index === 0 || FROM_THE_END.includes(lasting.length - 1 - index);
      return { type: "text", text, ...(isBreakpoint && CACHED) };
    }),
    { type: "text", text: question },
  ];
  const params: ModelRequest["params"] = {
    system,
    messages: [{ role: "user", content }],
    ...thinkingAt(phase === "critique" ? "med" : "off", model),
  };
  if (schema) {
    const { $schema: _, ...jsonSchema } = z.toJSONSchema(schema);
    params.output_config = { ...params.output_config, format: { type: "json_schema", schema: jsonSchema } };
  }
  const inputAtMost = Buffer.byteLength(JSON.stringify(params)) + PREAMBLE_TOKENS;
  return { phase, model, params, maxOutput, inputAtMost };
}
