import { z } from "zod";
import { type Checked, check, checkAsync, describeProblem } from "../config/problems.js";
import type { Workflow } from "../config/workflows.js";
import { jsonIn } from "../models/reply.js";

export type Output = { ok: true; value: Record<string, unknown> } | { ok: false; problem: string };

/** The value that an answer gives, where the workflow has an `output_schema`. */
export function readOutput(schema: NonNullable<Workflow["output_schema"]>, answer: string): Output {
  const parser = z.fromJSONSchema(schema) as z.ZodType<Record<string, unknown>>;
  return onlyFit(jsonIn(answer).map((value) => check(parser, value)));
}

/** The same for a program's zod schema, of which JSON Schema can say only a part. */
export async function parseOutput(
  schema: z.ZodType<Record<string, unknown>>,
  answer: string,
): Promise<Output> {
  return onlyFit(await Promise.all(jsonIn(answer).map((value) => checkAsync(schema, value))));
}

function onlyFit(readings: readonly Checked<Record<string, unknown>>[]): Output {
  const [value, ...others] = new Map(
    readings.flatMap((reading) => (reading.ok ? [[JSON.stringify(reading.value), reading.value]] : [])),
  ).values();
  // One of them may only be quoted, and nothing says which.
  if (others.length > 0) return { ok: false, problem: "It holds several objects that fit. Give only one." };
  if (value !== undefined) return { ok: true, value };
  const last = readings.at(-1);
  return {
    ok: false,
    problem: last && !last.ok ? describeProblem(last.problem) : "It holds no JSON object.",
  };
}
