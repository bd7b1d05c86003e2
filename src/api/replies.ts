// The shapes of the API's replies. The compiler holds each handler to its route's.

import { z } from "zod";
import { thinkingLevelSchema } from "../config/variants.js";
import { batchSchema, featureSchema } from "../jobs/features/record.js";
import type { RunEvent } from "../runs/events.js";
import { runRecordSchema } from "../runs/record.js";

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
});
export const idSchema = z.object({ id: z.string() });

export const cancelledSchema = z.union([
  runRecordSchema,
  z
    .object({ id: z.string(), status: z.literal("cancelled"), error: z.string() })
    .describe("A damaged run, which has no record."),
]);

export const startOptionsSchema = z.object({
  workflows: z.array(
    z.object({ name: z.string(), thinking_level: thinkingLevelSchema, max_cost_usd: z.number() }),
  ),
  repos: z.array(z.string()).describe("The folders and URL prefixes that runs may work on."),
});
export type StartOptions = z.infer<typeof startOptionsSchema>;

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

export const featureListSchema = z.object({ features: z.array(featureSchema), notices: z.array(z.string()) });

const batchSummarySchema = z.object({
  id: z.string(),
  status: batchSchema.shape.status,
  requested_by: z.string().nullable(),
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
  unreadable: z.array(z.string()).optional(),
});
export type BatchPage = z.infer<typeof batchPageSchema>;

const prunedBranchSchema = z.object({ repo: z.string(), branch: z.string(), commit: z.string() });
export type PrunedBranch = z.infer<typeof prunedBranchSchema>;

export const prunedSchema = z.object({
  removed: z.array(z.string()),
  environments: z.int(),
  branches: z.array(prunedBranchSchema).optional(),
  notices: z.array(z.string()).optional(),
  unreadable: z.array(z.string()).optional(),
});

export const mendedSchema = z.object({
  ledgers: z.array(
    z.object({ ledger: z.string(), damage: z.string(), committed_usd: z.number().nullable() }),
  ),
  notices: z.array(z.string()),
});
export type Mended = z.infer<typeof mendedSchema>;

export const poisonListSchema = z.object({
  messages: z.array(z.object({ id: z.string(), time: z.string(), message: z.string(), error: z.string() })),
});

export const receiptSchema = z.object({ accepted: z.boolean(), reason: z.string().optional() });

export const topicListSchema = z.object({
  topics: z.array(
    z.object({
      repo: z.string(),
      kind: z.enum(["issue", "pull"]),
      number: z.int(),
      runs: z.array(z.string()).describe("Those under way."),
      trouble: z.string().nullable(),
    }),
  ),
  unreadable: z.array(z.string()).optional(),
});

/** Those that get a name of their own in the OpenAPI document. */
export const NAMED_REPLIES: Record<string, z.ZodType> = {
  Run: runRecordSchema,
  Event: eventSchema,
  Feature: featureSchema,
  Batch: batchSchema,
  Problem: problemSchema,
};

export const runFilesSchema = z.object({ files: z.array(z.object({ path: z.string(), size: z.int() })) });
export type RunFile = z.infer<typeof runFilesSchema>["files"][number];
