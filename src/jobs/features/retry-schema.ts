import { z } from "zod";

export const retrySchema = z.strictObject({
  repo: z.string().min(1),
  feature_id: z.union([z.string(), z.number()], "must be a string or a number.").transform(String),
  ref: z.string().optional(),
  reason: z.string().optional(),
  /** Set by Sixphase itself: the failed attempt that this message follows. */
  after_run_id: z.string().optional(),
});
export type RetryMessage = z.infer<typeof retrySchema>;
