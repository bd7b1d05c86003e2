// The tools of a program that embeds Sixphase.

import type { z } from "zod";
import { messageOf } from "../errors.js";
import { requireNoSecret } from "../safety/validation.js";
import { TimeIsUp, unlessAborted } from "../system/time-limit.js";
import { clip } from "../text.js";
import { CHECK_FIRST, defineTool, type Tool, ToolError, type ToolOutput, type Traits } from "./tool.js";

export interface ProgramTool<Name extends string = string, Input extends z.ZodObject = z.ZodObject> {
  name: Name;
  /** For the model: what the tool does, and when to use it. */
  description: string;
  input: Input;
  /** It has no outside effect. So it can be repeated, can run beside other calls, and is given to shadows and trials. */
  read_only?: boolean;
  /** A second call with the same `key` has no second effect, so a call that a crash cut off is made again. */
  idempotent?: boolean;
  /** Default: the workflow's `command_timeout_seconds`. */
  timeout_seconds?: number;
  /** The model is shown text as it is, any other value as JSON, and the message of an error that is thrown. */
  run(input: z.output<Input>, context: ProgramToolContext): unknown;
}

export interface ProgramToolContext {
  /** Fires if the run is cancelled, or the call's time is up. */
  signal: AbortSignal;
  /** The same each time that this call is tried, and for no other call of any run. */
  key: string;
  run_id: string;
}

const MOST_CHARACTERS = 2 * 1024 * 1024;

/** A program's tool, as one that the layers can take like any other. */
export function programTool(own: ProgramTool): Tool {
  const { name, description, input, read_only } = own;
  const traits = traitsOf(own);
  return defineTool({
    name,
    description,
    input,
    timeoutSeconds: own.timeout_seconds,
    traits,
    permitted: ({ tools = [], permissions }) =>
      tools.includes(name) && (read_only || permissions.side_effects !== false),
    subjects: (parsed) => [JSON.stringify(parsed)],

    async run(parsed, { run, secrets, signal }, { key, begin }) {
      requireNoSecret(parsed, secrets);
      const seconds = own.timeout_seconds ?? run.spec.workflow.command_timeout_seconds;
      if (traits.atMostOnce) await begin();
      const value = await unlessAborted(signal, seconds, async (ownSignal) =>
        own.run(parsed, { signal: ownSignal, key: `${run.id}.${key}`, run_id: run.id }),
      ).catch((error) => {
        signal.throwIfAborted();
        const outcome = error instanceof TimeIsUp && !read_only ? `. ${CHECK_FIRST}` : "";
        throw new ToolError(clip(messageOf(error) || `${name} failed`, MOST_CHARACTERS) + outcome);
      });
      return outputOf(value, own);
    },
  });
}

function traitsOf({ read_only, idempotent }: ProgramTool): Traits {
  if (read_only) return { scheduling: "parallel" };
  const atMostOnce = idempotent ? undefined : `Sixphase was interrupted during this call. ${CHECK_FIRST}`;
  return { scheduling: "alone", mutating: true, atMostOnce };
}

function outputOf(value: unknown, { name, read_only }: ProgramTool): ToolOutput {
  const text = typeof value === "string" ? value : asJson(value, name);
  const isNothing = ["", "null", "[]"].includes(text.trim());
  if (!isNothing) return { text: clip(text, MOST_CHARACTERS) };
  return read_only
    ? { text: "Nothing was found.", empty: true }
    : { text: "The call was made, and gave no output." };
}

/** Databases give integers as bigints, and JSON would make a Map or a Set look empty. */
function asJson(value: unknown, tool: string): string {
  const plain = (_key: string, part: unknown): unknown => {
    if (part instanceof Map || part instanceof Set) return [...part];
    return typeof part === "bigint" ? String(part) : part;
  };
  try {
    return JSON.stringify(value, plain) ?? "null";
  } catch (error) {
    throw new ToolError(
      `The call was made, but ${tool} gave a value that cannot be written as JSON: ${messageOf(error)}`,
    );
  }
}
