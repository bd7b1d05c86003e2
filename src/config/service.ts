import { z } from "zod";
import { remotesSchema } from "./remotes.js";

const amountOrNone = z.union(
  [z.number().positive(), z.literal(false)],
  "must be a number above 0, or false.",
);

export const serviceFileSchema = z.strictObject({
  retention_days: amountOrNone,
  daily_cost_usd: amountOrNone,
  max_unfinished_runs: z.int().positive(),
  max_queued_messages: z.int().positive(),
  features: z.strictObject({
    parallel: z.int().positive().max(100),
    max_attempts: z.int().positive(),
    max_cost_usd: z.number().positive(),
    recheck_passing: z.boolean(),
  }),
  remotes: remotesSchema,
  webhook_url: z.url({ protocol: /^https?$/, error: "must be an http or https URL." }).optional(),
});

export type ServiceConfig = z.infer<typeof serviceFileSchema>;
