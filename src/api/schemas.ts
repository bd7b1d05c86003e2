import { z } from "zod";
import { TRAJECTORY_FORMATS } from "../config/choices.js";
import { commandSchema } from "../config/repository.js";
import { thinkingLevelSchema, variantSchema } from "../config/variants.js";
import { failureClassSchema } from "../jobs/evidence/labels.js";
import { requirementSchema } from "../runs/proof-schema.js";
import { runRecordSchema } from "../runs/record.js";
import { uploadsSchema } from "../runs/upload-schema.js";
import { MOST_ATTACHMENTS } from "../runs/uploads.js";

const MAX_TEXT_CHARACTERS = 100_000;

const text = z
  .string()
  .max(
    MAX_TEXT_CHARACTERS,
    `is over the limit of ${MAX_TEXT_CHARACTERS} characters. Put long material in a file, and attach or commit that.`,
  )
  .regex(/\S/, "cannot be empty.");

const repo = z.string().min(1).max(4096);

export const startRunSchema = z.strictObject({
  task: text,
  repo: repo
    .optional()
    .describe("Without one, the run has only its attachments, and its files can be fetched."),
  ref: z.string().max(1024).optional(),
  workflow: z.string().max(200).optional(),
  thinking_level: thinkingLevelSchema.optional(),
  variant: variantSchema.optional(),
  checks: z.array(commandSchema).max(50).optional(),
  max_cost_usd: z.number().positive("must be more than 0.").optional(),
  known_failures: z
    .union([z.literal("accept"), z.boolean()], 'must be "accept", true or false.')
    .transform((value) => (value ? ("accept" as const) : undefined))
    .optional(),
  require: requirementSchema.optional(),
  unattended: z.boolean().optional().describe("Nothing waits for a person."),
  push: z.boolean().optional().describe("Also push a local clone's branch to its origin."),
  pull_request: z.boolean().optional().describe("Do so, and open a pull request there."),
  attachments: uploadsSchema.optional(),
  from_runs: z
    .array(z.string().max(100))
    .max(MOST_ATTACHMENTS, `can be at most ${MOST_ATTACHMENTS} runs.`)
    .describe("Completed runs whose output or answer, and reasoning_summary, are attached to the task.")
    .optional(),
});
export type StartRun = z.input<typeof startRunSchema>;

export const startFeaturesSchema = startRunSchema
  .pick({
    ref: true,
    max_cost_usd: true,
    known_failures: true,
    require: true,
    workflow: true,
    unattended: true,
    push: true,
    pull_request: true,
  })
  .extend({
    repo,
    spec: z
      .string()
      .min(1)
      .max(4096)
      .describe("The path of a spec, to plan from and to audit against.")
      .optional(),
    spec_data: z
      .base64("is not in base64.")
      .describe("The spec's content, which Sixphase commits on its branch if the repository lacks it.")
      .optional(),
    only: z
      .array(z.union([z.string(), z.number()], "must be a feature's id.").transform(String))
      .min(1)
      .optional(),
    retry: z.boolean().optional(),
  });
export type StartFeatures = Omit<z.infer<typeof startFeaturesSchema>, "known_failures"> &
  Pick<StartRun, "known_failures">;

export const messageSchema = z.strictObject({ text });

export const listQuerySchema = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z.string().max(2000).optional(),
});

export const runsQuerySchema = listQuerySchema.extend({
  status: z
    .string()
    .describe("Statuses to keep, separated by commas.")
    .transform((list) => list.split(","))
    .pipe(z.array(runRecordSchema.shape.status))
    .optional(),
  workflow: z.string().max(200).optional(),
  requested_by: z.string().max(400).optional(),
});

export const eventsQuerySchema = z.object({
  after: z.coerce.number("must be an event's seq.").int().nonnegative().default(0),
  limit: z.coerce.number().int().min(1).max(5000).default(1000),
});

export const pruneSchema = z.strictObject({
  older_than_days: z.number().nonnegative().optional(),
  dry_run: z.boolean().optional(),
  branches: z.boolean().optional().describe("Also remove Sixphase's merged and superseded branches."),
  repo: repo.optional().describe("Whose branches. Default: every repository that a run names."),
});
export type PruneRequest = z.infer<typeof pruneSchema>;

export const mendSchema = pruneSchema.pick({ dry_run: true });

export const answerSchema = z.strictObject({
  decision: z.enum(["approve", "deny"]),
  reason: z.string().max(MAX_TEXT_CHARACTERS).optional(),
});
export type AnswerRequest = z.infer<typeof answerSchema>;

export const forkSchema = startRunSchema.pick({ thinking_level: true, max_cost_usd: true }).extend({
  iteration: z.int().nonnegative().optional(),
  message: text.optional(),
});
export type ForkRun = z.infer<typeof forkSchema>;

export const reviseSchema = startRunSchema
  .pick({ thinking_level: true, max_cost_usd: true, known_failures: true })
  .extend({
    text,
    update: z
      .boolean()
      .optional()
      .describe("Whether to merge the base in. Default: only if the two conflict."),
  });
export type ReviseRun = z.input<typeof reviseSchema>;

export const reportQuerySchema = z.object({
  workflow: z.string().max(200).optional(),
  since: z
    .union([z.iso.date(), z.iso.datetime({ offset: true })], "must be a date, such as 2026-01-31.")
    .optional(),
});
export type ReportQuery = z.infer<typeof reportQuerySchema>;

export const triageSchema = z.strictObject({ max_cost_usd: z.number().nonnegative().optional() });

export const correctionSchema = z.strictObject({
  class: z.enum([...failureClassSchema.options, "infrastructure"]),
  reason: z.string().max(4000).optional(),
});
export type Correction = z.infer<typeof correctionSchema>;

export const trajectoryQuerySchema = z.object({ format: z.enum(TRAJECTORY_FORMATS).default("chat") });

export const predictionsQuerySchema = z.object({
  variant: variantSchema,
  repeat: z.coerce.number().int().min(1).default(1),
});

export const fileQuerySchema = z.object({ path: z.string().min(1).max(4096) });
