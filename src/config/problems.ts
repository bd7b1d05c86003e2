import { z } from "zod";
import { FieldError, messageOf, UserError } from "../errors.js";
import { suggest } from "./choices.js";

export { suggest };

export type KeyPath = readonly PropertyKey[];

export interface Problem {
  path: KeyPath;
  message: string;
}

export type Checked<T> = { ok: true; value: T } | { ok: false; problem: Problem };

const UNEXPLAINED = "Invalid input";

const UNITS: Record<string, string> = { string: "characters", array: "items" };

/** Parses with zod, and words the most telling failure for a person or a model. */
export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  return worded(schema.safeParse(input, { error: explain }));
}

/** For a program's schema, whose refinements may be asynchronous, and may throw. */
export function checkAsync<T>(schema: z.ZodType<T>, input: unknown): Promise<Checked<T>> {
  return schema
    .safeParseAsync(input, { error: explain })
    .then(worded, (error) => ({ ok: false, problem: { path: [], message: messageOf(error) } }));
}

function worded<T>(result: z.ZodSafeParseResult<T>): Checked<T> {
  if (result.success) return { ok: true, value: result.data };

  // A misspelt key also shows up as a missing one, and the misspelling is the cause.
  const issues = result.error.issues.flatMap(withinUnion);
  const misspelt = issues.find((issue) => issue.code === "unrecognized_keys");
  const problem = misspelt
    ? { path: [...misspelt.path, ...misspelt.keys.slice(0, 1)], message: misspelt.message }
    : { path: issues[0]?.path ?? [], message: issues[0]?.message ?? "is not valid" };
  return { ok: false, problem };
}

/** As `check`, for input whose sender is to be told what is wrong with it. */
export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = check(schema, input);
  if (result.ok) return result.value;
  const { path, message } = result.problem;
  throw path.length > 0 ? new FieldError(path.map(String).join("."), message) : new UserError(message);
}

export function describeProblem({ path, message }: Problem): string {
  return path.length > 0 ? `${path.map(String).join(".")}: ${message}` : message;
}

/** Where a union has no message of its own and the input is of one member's type, that member says what is wrong. */
function withinUnion(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union" || issue.message !== UNEXPLAINED) return [issue];
  const isOtherType = ({ code, path }: z.core.$ZodIssue): boolean =>
    code === "invalid_type" && path.length === 0;
  const [member, ...others] = issue.errors.filter((issues) => !issues.some(isOtherType));
  if (!member || others.length > 0) return [issue];
  return member.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }));
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    return `unknown key. ${suggest(issue.keys[0] ?? "", Object.keys(issue.inst.shape))}`;
  }
  if (issue.input === undefined) return "is required.";
  switch (issue.code) {
    case "invalid_value":
      return `${JSON.stringify(issue.input)} is not allowed. ${suggest(String(issue.input), issue.values.map(String))}`;
    case "invalid_type":
      return issue.expected === "int" ? "must be a whole number." : undefined;
    case "too_small":
      if (issue.origin in UNITS && issue.minimum === 1) return "cannot be empty.";
      return bound(issue.origin, issue.inclusive ? "at least" : "more than", issue.minimum);
    case "too_big":
      return bound(issue.origin, issue.inclusive ? "at most" : "less than", issue.maximum);
    default:
      return undefined;
  }
}

function bound(origin: string, relation: string, limit: number | bigint): string {
  return origin in UNITS
    ? `must have ${relation} ${limit} ${UNITS[origin]}.`
    : `must be ${relation} ${limit}.`;
}
