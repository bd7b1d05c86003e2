import { z } from "zod";

export const retrySchema = z.strictObject({
  repo: z.string().min(1).describe("The repository's path or URL."),
  feature_id: z
    .union([z.string(), z.number()], "must be a string or a number.")
    .transform(String)
    .describe("The feature to try again."),
  ref: z.string().optional().describe("The branch that the work is for, if a new batch has to be started."),
  reason: z.string().optional().describe("Why it is worth another attempt, which the agent is told."),
  /** Set by Sixphase itself: the failed attempt that this message follows. */
  after_run_id: z.string().optional(),
});
export type RetryMessage = z.infer<typeof retrySchema>;
