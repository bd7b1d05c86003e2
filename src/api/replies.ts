// The shapes of the API's replies. The compiler holds each handler to its route's.

import { z } from "zod";
import { thinkingLevelSchema } from "../config/variants.js";
import { type RunEvent, STOP_REASONS } from "../runs/events.js";
import { runRecordSchema } from "../runs/record.js";

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
});
export const idSchema = z.object({ id: z.string() });

export const startOptionsSchema = z.object({
  workflows: z.array(
    z.object({ name: z.string(), thinking_level: thinkingLevelSchema, max_cost_usd: z.number() }),
  ),
  repos: z.array(z.string()).describe("The folders and URL prefixes that runs may work on."),
});
export type StartOptions = z.infer<typeof startOptionsSchema>;

export const runPageSchema = z.object({
  runs: z.array(runRecordSchema),
  next: z.string().optional(),
  unreadable: z.array(z.string()).optional(),
});
export type RunPage = z.infer<typeof runPageSchema>;

const eventSchema = z
  .looseObject({
    seq: z.int(),
    type: z.string(),
    time: z.string(),
    iteration: z.int(),
    inherited: z.literal(true).optional(),
  })
  .describe(
    "Each type has more fields. The RunEvent type of the package has them all.",
  ) as unknown as z.ZodType<RunEvent>;

export const eventPageSchema = z.object({ events: z.array(eventSchema), next: z.int().optional() });

const stage = z.enum(["coder", "critic", "gate"]);

const featureSchema = z.object({
  id: z.string(),
  description: z.string(),
  category: z.string().nullable(),
  passes: z.boolean(),
  status: z.enum(["passing", "working", "retrying", "pending", "failed", "skipped", "not_selected"]),
  reason: z.string().nullable(),
  attempts: z.array(
    z.object({
      run_id: z.string(),
      thinking_level: thinkingLevelSchema,
      outcome: z
        .enum(["accepted", "rejected", "gate_failed", "conflict", "interrupted", ...STOP_REASONS])
        .nullable(),
      reason: z.string().nullable(),
      stage,
      runs: z.partialRecord(stage, z.string()),
      cost_usd: z.number().nullable(),
    }),
  ),
  current_run: runRecordSchema
    .pick({ id: true, iterations: true, phase: true, pending_approvals: true })
    .optional(),
});
export type FeatureRecord = z.infer<typeof featureSchema>;
export type AttemptRecord = FeatureRecord["attempts"][number];

export const featureListSchema = z.object({ features: z.array(featureSchema) });

export const batchSchema = featureListSchema.extend({
  id: z.string(),
  status: z.enum(["running", "completed", "failed", "cancelled"]),
  repo: z.string(),
  branch: z.string().nullable(),
  pull_request: z.string().nullable(),
  accepted: z.array(z.string()),
  cost_usd: z.number(),
  max_cost_usd: z.number(),
  error: z.string().nullable(),
  notices: z.array(z.string()),
  created_at: z.string(),
  finished_at: z.string().nullable(),
});
export type BatchRecord = z.infer<typeof batchSchema>;

const batchSummarySchema = z.object({
  id: z.string(),
  status: batchSchema.shape.status,
  repo: z.string(),
  features: z.int(),
  passing: z.int(),
  cost_usd: z.number(),
  created_at: z.string(),
});
export type BatchSummary = z.infer<typeof batchSummarySchema>;

export const batchPageSchema = z.object({
  batches: z.array(batchSummarySchema),
  next: z.string().optional(),
});
export type BatchPage = z.infer<typeof batchPageSchema>;

export const poisonListSchema = z.object({
  messages: z.array(z.object({ id: z.string(), time: z.string(), message: z.string(), error: z.string() })),
});

/** Those that get a name of their own in the OpenAPI document. */
export const NAMED_REPLIES: Record<string, z.ZodType> = {
  Run: runRecordSchema,
  Event: eventSchema,
  Feature: featureSchema,
  Batch: batchSchema,
  Problem: problemSchema,
};
