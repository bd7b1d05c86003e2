import { z } from "zod";
import { failureClassSchema, labelSchema } from "./labels.js";

const dollars = z.number().nullable();

const workflowSchema = z.object({
  workflow: z.string(),
  /** Those that succeeded, or failed through the agent's own work. The rates are shares of these. */
  runs: z.int(),
  /** How many of those runs were later turns of a conversation. */
  later_turns: z.int(),
  succeeded: z.int(),
  success_rate: z.number().nullable(),
  classes: z.record(failureClassSchema, z.object({ count: z.int(), rate: z.number() })),
  unlabelled: z.int(),
  infrastructure: z.int(),
  /** Cancelled, blocked by a guardrail, or refused by the model. */
  stopped: z.int(),
  cost_usd: dollars,
  cost_per_success_usd: dollars,
  critiques: z.object({ count: z.int(), revised: z.int() }),
  advice: z.array(
    z.object({ kind: z.enum(["too_few_runs", "more_reasoning", "lower_level", "none"]), text: z.string() }),
  ),
});
export type WorkflowReport = z.infer<typeof workflowSchema>;

const sideSchema = z.object({
  variant: z.string(),
  succeeded: z.int(),
  /** The pairs in which this variant succeeded and the other did not. */
  succeeded_alone: z.int(),
  /** By the checks, or by the validator. */
  verified: z.int(),
  cost_usd: dollars,
  mean_seconds: z.number(),
});
export type Side = z.infer<typeof sideSchema>;

const comparisonSchema = z.object({
  workflow: z.string(),
  pairs: z.int(),
  /** Pairs that say nothing: one run was stopped or met a fault, a person helped the real one, or a withheld tool was called. */
  left_out: z.int(),
  /** The tools with effects that shadows lacked, and how many of the pairs left out had a run that called one. */
  withheld: z.object({ tools: z.array(z.string()), pairs: z.int() }),
  /** Of the pairs in which both runs gave a typed output. */
  outputs: z.object({ pairs: z.int(), agreed: z.int() }),
  sides: z.tuple([sideSchema, sideSchema]),
  p_value: z.number(),
  /** Null while the pairs cannot tell the variants apart. */
  better: z.string().nullable(),
});
export type Comparison = z.infer<typeof comparisonSchema>;

export const reportSchema = z.object({
  workflows: z.array(workflowSchema),
  /** `name` is null for runs from before it was recorded. */
  people: z.array(z.object({ name: z.string().nullable(), runs: z.int(), cost_usd: dollars })),
  shadows: z.array(comparisonSchema),
  labels: z.array(labelSchema),
  /** Failed runs that no model has looked at yet. */
  to_label: z.array(z.string()),
  /** Why some stored runs or labels are not counted. */
  unreadable: z.array(z.string()).optional(),
});
export type Report = z.infer<typeof reportSchema>;
