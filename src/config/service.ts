import { z } from "zod";
import { commitsSchema } from "./commits.js";
import { remotesSchema } from "./remotes.js";

export const webUrl = z.url({ protocol: /^https?$/, error: "must be an http or https URL." });

const amountOrNone = z.union(
  [z.number().positive(), z.literal(false)],
  "must be a number above 0, or false.",
);

export const serviceFileSchema = z.strictObject({
  retention_days: amountOrNone.describe(
    "Finished runs are removed after this many days. `false` keeps them all.",
  ),
  daily_cost_usd: amountOrNone.describe(
    "The cap on all runs together for each UTC day, in dollars, or `false` for none. A run keeps the value that it started with.",
  ),
  // Absent from runs that were pinned before there was a cache.
  environment_cache_gb: z
    .number()
    .nonnegative()
    .optional()
    .describe("The size of each machine's cache of what setups have installed. 0 keeps nothing."),
  max_unfinished_runs: z.int().positive().describe("A start beyond this many unfinished runs is refused."),
  max_queued_messages: z
    .int()
    .positive()
    .describe("A message is refused while the run's agent has this many still to read."),
  // Absent from runs that were pinned before format 6.
  delays: z
    .strictObject({
      notify_after_seconds: z
        .number()
        .positive()
        .max(86_400)
        .describe(
          "A call that is silent for this long is a delay, and a delay this long goes to the webhook.",
        ),
      first_answer_seconds: z
        .number()
        .positive()
        .describe(
          "How long a run waits for an endpoint that has never answered this service. One that has ever answered is waited for as long as it takes.",
        ),
    })
    .optional()
    .describe("How waits for the model or a sandbox are treated."),
  // Absent from runs that were pinned before format 7.
  commits: commitsSchema
    .optional()
    .describe("How Sixphase's branches are named, and whose name its commits bear."),
  remotes: remotesSchema.describe(
    "The tokens for repositories that are given by URL, by an http or https prefix. The longest prefix that covers a repository applies. With none, and for ssh, git uses your own credentials.",
  ),
  webhook_url: webUrl
    .optional()
    .describe(
      "Where Sixphase posts `{type, timestamp, data}`, signed with `SIXPHASE_WEBHOOK_SECRET`. The type is `run.waiting`, `run.delayed` or `run.finished` with the run's record, or `batch.waiting` or `batch.finished` with the batch's. There are three tries over a few seconds, and a repeat has the same `webhook-id`.",
    ),
});

export type ServiceConfig = z.infer<typeof serviceFileSchema>;

export function delaysOf({ delays }: ServiceConfig): NonNullable<ServiceConfig["delays"]> {
  return delays ?? { notify_after_seconds: 60, first_answer_seconds: 180 };
}
