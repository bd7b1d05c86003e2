// What the check of a deployment asks of the service, and is told. The CLI loads this file, so it imports little.

import { z } from "zod";
import { LONGEST_CHECK_SECONDS } from "../../config/choices.js";

const limit_seconds = z.int().min(1).max(LONGEST_CHECK_SECONDS).describe("How long it may take.");

export const partRequestSchema = z.strictObject({
  part: z
    .enum(["config", "secrets", "storage", "queue", "entity", "telemetry", "cleanup"])
    .describe("The part to try. `cleanup` removes the check's runs."),
  limit_seconds,
});
export type Part = z.infer<typeof partRequestSchema>["part"];

export const scriptRequestSchema = z.strictObject({
  script: z
    .enum(["questions", "fix"])
    .describe("`questions` waits for the client's answers, and `fix` changes a file and runs the checks."),
  limit_seconds,
});
export type ScriptName = z.infer<typeof scriptRequestSchema>["script"];

export const verdictSchema = z.object({
  status: z.enum(["ok", "warning", "problem"]).describe("What was found."),
  detail: z.string().describe("What was seen. For a problem, it says how to put it right."),
  may_pass: z
    .boolean()
    .optional()
    .describe(
      "The problem is what a new role or a cold start looks like, so it may be gone in a few minutes.",
    ),
});
export type Verdict = z.infer<typeof verdictSchema>;

export const scriptedRunSchema = z
  .object({
    id: z.string().describe("The run's id."),
    has_started: z.boolean().describe("Whether a worker has taken it up."),
    findings: z
      .array(
        verdictSchema.extend({
          subject: z.string().describe("The part that the finding is about."),
          is_final: z
            .boolean()
            .describe("If it is false, the finding is what to conclude if the run gets no further."),
        }),
      )
      .describe("What it has shown about each part."),
  })
  .meta({
    title: "Scripted run",
    description: "A run that checks a deployment, and what it has shown so far.",
  });
export type ScriptedRun = z.infer<typeof scriptedRunSchema>;

export function ok(detail: string): Verdict {
  return { status: "ok", detail };
}

/** Only for a part that rests on one which has a problem, so that it never stands in for a pass. */
export function untried(because: string): Verdict {
  return { status: "warning", detail: `Not tried, since ${because}.` };
}

/**
 * A refusal reaches us through the engine or a run's log, where nothing but its words is left. The engine keeps
 * even the status to itself, and says the last of these whatever storage answered.
 */
const REFUSAL =
  /\b(HTTP|[Ss]tatus( code)?:?|answered) 40[13]\b|AuthorizationPermissionMismatch|while communicating with Azure Storage/;

export function problem(what: string, remedy = ""): Verdict {
  const detail = remedy ? `${what.trim().replace(/(?<![.?!])$/, ".")}\n${remedy}` : what;
  return { status: "problem", detail, may_pass: REFUSAL.test(what) };
}
