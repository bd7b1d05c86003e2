import { z } from "zod";

const pattern = z.string().refine(isRegularExpression, "is not a valid regular expression.");

/** In a map that is merged by name, `false` switches a shipped entry off. */
function named<T>(entry: z.ZodType<T>): z.ZodType<Record<string, T>> {
  const withoutSwitchedOff = (map: unknown): unknown =>
    typeof map === "object" && map !== null && !Array.isArray(map)
      ? Object.fromEntries(Object.entries(map).filter(([, value]) => value !== false))
      : map;
  return z.preprocess(withoutSwitchedOff, z.record(z.string(), entry.meta({ or: { const: false } })));
}

const rules = named(
  z.strictObject({
    pattern: pattern.describe("A regular expression, which ignores case. `^` and `$` match at each line."),
    reason: z.string().optional().describe("What to say when it matches."),
  }),
);
export type Rules = z.infer<typeof rules>;

const globs = named(z.array(z.string().min(1)));

export const guardrailsFileSchema = z.strictObject({
  input: z
    .strictObject({
      model: z
        .union([z.string().min(1), z.literal(false)], "must be a model id, or false.")
        .describe(
          "The id of a small model that also judges what the rules let through, or `false`. An unreadable verdict blocks.",
        ),
      rules: rules.describe("The rules by name. `false` switches a shipped one off."),
    })
    .describe("What is checked in the task and in each message. A block ends the run as `guardrail`."),
  output: z
    .strictObject({ rules: rules.describe("The rules by name. `false` switches a shipped one off.") })
    .describe(
      "What is checked in the final answer and the summary. A blocked answer is left out of the record and the commit, but stays in the events.",
    ),
  protected_files: globs.describe(
    "Named groups of globs for the files that the agent cannot read, write, list or search. The checks and `setup` can still read them. `false` switches a shipped group off.",
  ),
  unprotected_files: globs.describe("Named groups of globs for the exceptions to `protected_files`."),
});
export type Guardrails = z.infer<typeof guardrailsFileSchema>;

export function compilePattern(source: string): RegExp {
  return new RegExp(source, "im");
}

function isRegularExpression(source: string): boolean {
  try {
    return Boolean(compilePattern(source));
  } catch {
    return false;
  }
}
