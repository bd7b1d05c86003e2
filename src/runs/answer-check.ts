// How a program that embeds Sixphase checks the answers of a workflow.

import type { z } from "zod";
import type { RunEvent } from "./events.js";
import { firstTaskOf, type RunSpec } from "./spec.js";

export interface AnswerCheck {
  schema?: z.ZodType<Record<string, unknown>>;
  validate?: Validate<unknown>;
}

/** To accept an answer, it returns nothing or true. To reject it, it returns or throws a reason, or returns false. */
export type Validate<Output> = (output: Output, context: AnswerContext<Output>) => Ruling | Promise<Ruling>;

// biome-ignore lint/suspicious/noConfusingVoidType: a validator that only ever throws has no return statement.
type Ruling = string | boolean | undefined | void;

export interface AnswerContext<Output = unknown> {
  /** Fires if the run is cancelled, or the validator's time is up. */
  signal: AbortSignal;
  run_id: string;
  /** For a later turn of a conversation, its message. */
  task: string;
  /** All that the person has written in the conversation: the first task, and each message since. */
  messages: string[];
  /** The last output that was accepted in an earlier turn. Only a workflow with a schema has one. */
  previous: Output | undefined;
  /** Every call of the conversation so far, so that an answer can be held to what the tools said. */
  calls: FinishedCall[];
  /** One of the run's files, if it is there. */
  file(path: string): Promise<Buffer | undefined>;
}

export interface FinishedCall {
  tool: string;
  /** As the model wrote it. */
  input: unknown;
  /** As the model was shown it. */
  output: string;
  is_error: boolean;
}

export function messagesIn(spec: RunSpec, events: readonly RunEvent[]): string[] {
  return [firstTaskOf(spec), ...events.flatMap((event) => (event.type === "message" ? event.text : []))];
}

export function previousOutputIn(events: readonly RunEvent[]): Record<string, unknown> | undefined {
  const outputs = events.map((event) =>
    event.type === "validation" && event.inherited ? event.output : undefined,
  );
  return structuredClone(outputs.findLast((output) => output !== undefined));
}

export function callsIn(events: readonly RunEvent[]): FinishedCall[] {
  const inputs = new Map<string, unknown>();
  return events.flatMap((event) => {
    if (event.type === "tool_call") inputs.set(event.call_id, event.input);
    if (event.type !== "tool_result") return [];
    const { tool, call_id, output, is_error } = event;
    return { tool, input: structuredClone(inputs.get(call_id)), output, is_error };
  });
}
