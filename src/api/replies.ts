// The shapes of the API's replies. The compiler holds each handler to its route's.

import { z } from "zod";
import { thinkingLevelSchema } from "../config/variants.js";
import { batchSchema, featureSchema } from "../jobs/features/record.js";
import type { RunEvent } from "../runs/events.js";
import { nextSchema, unreadableSchema } from "../runs/page-schema.js";
import { runRecordSchema } from "../runs/record.js";

export const problemSchema = z
  .object({
    type: z.string().describe("It is always `about:blank`."),
    title: z.string().describe("The name of the HTTP status."),
    status: z.int().describe("The HTTP status."),
    detail: z.string().describe("What was wrong, where, and what to do next."),
    reason: z
      .string()
      .optional()
      .describe("The detail without the name of a field and without a command to type, if it has either."),
    field: z.string().optional().describe("The field of the request that is at fault."),
  })
  .meta({
    title: "Problem",
    description: "An error, as an RFC 9457 problem document of the type `application/problem+json`.",
  });

/** The reply that names what was made or acted on. */
export function idOf(what: string): z.ZodObject<{ id: z.ZodString }> {
  return z.object({ id: z.string().describe(`The id of ${what}.`) });
}

export const cancelledSchema = z.union([
  runRecordSchema,
  z
    .object({
      id: z.string().describe("The run's id."),
      status: z.literal("cancelled").describe("The run has been given up."),
      error: z.string().describe("What is damaged."),
    })
    .describe("A damaged run, which has no record."),
]);

export const branchStateSchema = z.object({
  state: z
    .enum(["as_left", "moved", "gone", "unknown"])
    .nullable()
    .describe(
      "Where the branch is, beside the run's `commit`. It is `unknown` if the repository did not answer, and null if the run made no commit.",
    ),
});

export const spendingSchema = z.object({
  day: z.string().describe("Today's date in UTC, which is the day that the cap counts."),
  spent_usd: z
    .number()
    .describe(
      "What the cap counts for the calls that have ended. Shadows have a cap of their own. With no cap, it is what the runs that began today have cost.",
    ),
  held_usd: z
    .number()
    .describe("What is set aside for calls that are under way, were interrupted or are to come."),
  cap_usd: z.number().nullable().describe("`daily_cost_usd`, or null if there is no cap."),
});
export type Spending = z.infer<typeof spendingSchema>;

export const startOptionsSchema = z.object({
  workflows: z
    .array(
      z.object({
        name: z.string().describe("The workflow's name."),
        thinking_level: thinkingLevelSchema.describe("The level that it thinks at."),
        max_cost_usd: z.number().describe("The cap on one of its runs, in dollars."),
      }),
    )
    .describe("The workflows that can be started."),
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
  .meta({
    title: "Event",
    description: "Each type has more fields. The RunEvent type of the package has them all.",
  }) as unknown as z.ZodType<RunEvent>;

export const eventPageSchema = z.object({
  events: z.array(eventSchema).describe("The events, in order."),
  next: z.int().optional().describe("Pass this as `after` to get the next page. The last page has none."),
});

export const featureListSchema = z.object({
  features: z.array(featureSchema).describe("The list's features, with where each stands."),
  notices: z.array(z.string()).describe("What Sixphase has to tell the user about the list."),
});

const batchSummarySchema = z.object({
  id: z.string().describe("The batch's id."),
  status: batchSchema.shape.status,
  requested_by: z.string().nullable().describe("The name of the caller who asked for it."),
  repo: z.string().describe("The repository's path or URL."),
  features: z.int().describe("How many features its list has."),
  passing: z.int().describe("How many of them pass."),
  waiting: z.int().describe("How many of its questions and approvals wait for a person."),
  delay: batchSchema.shape.delay,
  cost_usd: z.number().describe("What all its runs have cost."),
  created_at: z.string().describe("When it was asked for."),
});
export type BatchSummary = z.infer<typeof batchSummarySchema>;

export const batchPageSchema = z.object({
  batches: z.array(batchSummarySchema).describe("The batches, newest first."),
  next: nextSchema,
  unreadable: unreadableSchema,
});
export type BatchPage = z.infer<typeof batchPageSchema>;

const prunedBranchSchema = z.object({
  repo: z.string().describe("The repository that had it."),
  branch: z.string().describe("The branch's name."),
  commit: z.string().describe("The commit that it was at, from which it can be made again."),
});
export type PrunedBranch = z.infer<typeof prunedBranchSchema>;

export const prunedSchema = z.object({
  removed: z.array(z.string()).describe("The ids of the runs that were removed."),
  environments: z.int().describe("How many cached environments were removed."),
  branches: z
    .array(prunedBranchSchema)
    .optional()
    .describe("The branches that were removed, if that was asked for."),
  notices: z.array(z.string()).optional().describe("What could not be done about branches, and why."),
  unreadable: unreadableSchema,
});

export const mendedSchema = z.object({
  ledgers: z
    .array(
      z.object({
        ledger: z.string().describe("Where the ledger is stored."),
        damage: z.string().describe("What was wrong with it."),
        committed_usd: z
          .number()
          .nullable()
          .describe("What it now counts as spent or held. It is null in a dry run."),
      }),
    )
    .describe("The ledgers that were damaged, and have been rebuilt."),
  notices: z.array(z.string()).describe("What Sixphase has to tell the user about the result."),
});
export type Mended = z.infer<typeof mendedSchema>;

export const poisonListSchema = z.object({
  messages: z
    .array(
      z.object({
        id: z.string().describe("The message's id."),
        time: z.string().describe("When it was given up."),
        message: z.string().describe("Its text."),
        error: z.string().describe("Why it could not be acted on."),
      }),
    )
    .describe("The messages that were given up."),
});

export const receiptSchema = z.object({
  accepted: z.boolean().describe("Whether Sixphase will look at the issue or pull request."),
  reason: z.string().optional().describe("Why the delivery was ignored."),
});

export const topicListSchema = z.object({
  topics: z
    .array(
      z.object({
        repo: z.string().describe("The repository's URL."),
        kind: z.enum(["issue", "pull"]).describe("Whether it is an issue or work item, or a pull request."),
        number: z.int().describe("Its number on the forge."),
        runs: z.array(z.string()).describe("The ids of its runs that are under way."),
        trouble: z.string().nullable().describe("What the forge has refused."),
      }),
    )
    .describe("The issues and pull requests that are being watched."),
  unreadable: unreadableSchema,
});

/** Those that get a name of their own in the OpenAPI document. */
export const NAMED_REPLIES: Record<string, z.ZodType> = {
  Run: runRecordSchema,
  Event: eventSchema,
  Feature: featureSchema,
  Batch: batchSchema,
  Problem: problemSchema,
};

export const runFilesSchema = z.object({
  files: z
    .array(
      z.object({
        path: z.string().describe("The file's path."),
        size: z.int().describe("Its size in bytes."),
      }),
    )
    .describe("The files that the run has added or changed."),
});
export type RunFile = z.infer<typeof runFilesSchema>["files"][number];
