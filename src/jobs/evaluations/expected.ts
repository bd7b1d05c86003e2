// Grading a trial on what it answered. It runs no command, and so needs no checkout or sandbox.

import { z } from "zod";
import { suggest } from "../../config/choices.js";
import type { Workflow } from "../../config/workflows.js";
import type { RunRecord } from "../../runs/record.js";
import { isRecord } from "../../system/records.js";
import { firstLine } from "../../text.js";

const phrase = z.union([z.string().regex(/\S/, "cannot be empty."), z.number()]);

export const expectedSchema = z
  .union(
    [z.record(z.string(), z.unknown()), phrase, z.array(phrase).min(1, "cannot be empty.")],
    "must be a part of the output, or the text or texts that the answer must hold.",
  )
  .describe(
    "What the result must be, or `{}` for any answer if the task has `hidden_checks`. With an `output_schema` it is a map: other keys are ignored, a list must match item by item, `null` also matches a missing key, and any other value must match exactly. Without one it is a text, a number or a list of them, each of which the answer must hold as whole words, in any case.",
  );
export type Expected = z.infer<typeof expectedSchema>;

const LONGEST_SHOWN = 200;

/** Why a run does not give what is expected, if it does not. */
export function findMismatch(
  expected: Expected,
  { status, output, answer, error }: Pick<RunRecord, "status" | "output" | "answer" | "error">,
): string | undefined {
  // A failed run may have an answer, but it is one that was turned down.
  if (status !== "completed") return `The run gave no accepted answer. ${firstLine(error ?? "", 300)}`.trim();
  if (isRecord(expected)) return differenceAt("output", expected, output ?? {});
  const missing = [expected].flat().find((words) => !holds(answer ?? "", String(words)));
  return missing === undefined ? undefined : `The answer does not hold ${shown(String(missing))}.`;
}

/** Whether it takes any answer, and leaves the grading to the hidden checks. */
export function takesAny(expected: Expected): boolean {
  return isRecord(expected) && Object.keys(expected).length === 0;
}

/** Why no run of the workflow could match, which is worth knowing before any is paid for. */
export function findMisfit(expected: Expected, { name, output_schema }: Workflow): string | undefined {
  if (takesAny(expected)) return undefined;
  if (!output_schema)
    return isRecord(expected)
      ? `expected: "${name}" has no output_schema, so give the text that its answer must hold.`
      : undefined;
  return isRecord(expected)
    ? unknownKeyAt("expected", expected, output_schema)
    : `expected: "${name}" has an output_schema, so give the keys that its output must have.`;
}

function differenceAt(path: string, expected: unknown, given: unknown): string | undefined {
  const isAlike =
    (isRecord(expected) && isRecord(given)) ||
    (Array.isArray(expected) && Array.isArray(given) && expected.length === given.length);
  if (isAlike)
    return Object.entries(Object(expected))
      .map(([key, part]) => differenceAt(`${path}.${key}`, part, own(given, key)))
      .find(Boolean);
  if (expected === (given ?? null)) return undefined;
  return `${path} is ${given === undefined ? "missing" : shown(given)}, and should be ${shown(expected)}.`;
}

/** As whole words, so that "42" is not found in "142" or "42.5". */
function holds(answer: string, words: string): boolean {
  const plain = (text: string): string => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  const [text, wanted] = [plain(answer), plain(words)];
  const segments = new Intl.Segmenter("en", { granularity: "word" }).segment(text);
  const isEdge = (at: number): boolean => at === text.length || segments.containing(at)?.index === at;
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1))
    if (isEdge(at) && isEdge(at + wanted.length)) return true;
  return false;
}

function unknownKeyAt(path: string, expected: unknown, schema: unknown): string | undefined {
  const { properties, items, additionalProperties, patternProperties, allOf, anyOf, oneOf } = Object(schema);
  if (Array.isArray(expected))
    return expected.map((item, index) => unknownKeyAt(`${path}.${index}`, item, items)).find(Boolean);
  if (!isRecord(expected) || !isRecord(properties)) return undefined;
  const mayHaveMore = additionalProperties || patternProperties || allOf || anyOf || oneOf;
  return Object.entries(expected)
    .map(([key, part]) =>
      Object.hasOwn(properties, key) || mayHaveMore
        ? unknownKeyAt(`${path}.${key}`, part, own(properties, key))
        : `${path}.${key}: the output_schema has no such key. ${suggest(key, Object.keys(properties))}`,
    )
    .find(Boolean);
}

function own(holder: unknown, key: string): unknown {
  return Object.hasOwn(Object(holder), key) ? Object(holder)[key] : undefined;
}

function shown(value: unknown): string {
  return firstLine(JSON.stringify(value), LONGEST_SHOWN);
}
