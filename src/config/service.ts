import { z } from "zod";
import { remotesSchema } from "./remotes.js";

const amountOrNone = z.union(
  [z.number().positive(), z.literal(false)],
  "must be a number above 0, or false.",
);

const webUrl = z.url({ protocol: /^https?$/, error: "must be an http or https URL." });
const share = z.number().min(0).max(1);

export const serviceFileSchema = z.strictObject({
  retention_days: amountOrNone,
  daily_cost_usd: amountOrNone,
  /** Absent from runs that were pinned before there was a cache. */
  environment_cache_gb: z.number().nonnegative().optional(),
  max_unfinished_runs: z.int().positive(),
  max_queued_messages: z.int().positive(),
  features: z.strictObject({
    parallel: z.int().positive().max(100),
    max_attempts: z.int().positive(),
    max_cost_usd: z.number().positive(),
    recheck_passing: z.boolean(),
  }),
  shadow_daily_cost_usd: z.number().positive(),
  flags: z.strictObject({ provider: z.enum(["config", "flagsmith"]), api_url: webUrl.optional() }),
  report: z.strictObject({
    model: z.string().min(1),
    min_runs: z.int().positive(),
    hallucination_rate: share,
    reasoning_error_rate: share,
    revise_rate: share,
  }),
  remotes: remotesSchema,
  webhook_url: webUrl.optional(),
});

export type ServiceConfig = z.infer<typeof serviceFileSchema>;
