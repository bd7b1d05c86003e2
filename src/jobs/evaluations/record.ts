import { z } from "zod";
import { variantSchema } from "../../config/variants.js";

/** One task under one variant, once. Only `passed` and `failed` count toward a pass rate. */
export const trialSchema = z.object({
  task: z.string(),
  variant: variantSchema,
  repeat: z.int(),
  status: z.enum(["pending", "running", "grading", "passed", "failed", "ungraded", "error", "cut_off"]),
  reason: z.string().optional(),
  run_id: z.string().optional(),
  grader_id: z.string().optional(),
  /** Present once the agent's run has come to an end of its own. */
  work: z
    .object({
      stop_reason: z.string(),
      cost_usd: z.number(),
      seconds: z.number(),
      iterations: z.int(),
      verified: z.boolean().optional(),
    })
    .optional(),
});
export type Trial = z.infer<typeof trialSchema>;

const resultSchema = z.object({
  variant: variantSchema,
  passed: z.int(),
  failed: z.int(),
  ungraded: z.int(),
  errors: z.int(),
  unfinished: z.int(),
  /** The tasks with a graded trial. */
  tasks: z.int(),
  pass_rate: z.number().nullable(),
  /** At 95%. */
  interval: z.object({ low: z.number(), high: z.number() }).nullable(),
  /** The graded trials that Sixphase called verified, and how many of them then failed their grading. */
  verified: z.int(),
  false_verified: z.int(),
  false_verified_rate: z.number().nullable(),
  mean_cost_usd: z.number().nullable(),
  median_seconds: z.number().nullable(),
  mean_iterations: z.number().nullable(),
});
export type VariantResult = z.infer<typeof resultSchema>;

const comparisonSchema = z.object({
  first: variantSchema,
  second: variantSchema,
  /** The tasks graded under both, and how many of them each did better on. */
  tasks: z.int(),
  first_wins: z.int(),
  second_wins: z.int(),
  p_value: z.number(),
  better: variantSchema.nullable(),
});
export type VariantComparison = z.infer<typeof comparisonSchema>;

export const evaluationSchema = z.object({
  id: z.string(),
  name: z.string(),
  requested_by: z.string().nullish(),
  cancelled_by: z.string().nullish(),
  workflow: z.string(),
  /** A `stopped` or `cancelled` evaluation can be resumed. */
  status: z.enum(["running", "completed", "stopped", "cancelled"]),
  error: z.string().nullable(),
  cost_usd: z.number(),
  max_cost_usd: z.number(),
  results: z.array(resultSchema),
  comparisons: z.array(comparisonSchema),
  conclusions: z.array(z.string()),
  trials: z.array(trialSchema),
  notices: z.array(z.string()),
  created_at: z.string(),
  finished_at: z.string().nullable(),
});
export type EvaluationRecord = z.infer<typeof evaluationSchema>;

export const evaluationPageSchema = z.object({
  evaluations: z.array(evaluationSchema.omit({ trials: true })),
  next: z.string().optional(),
  /** Why some stored evaluations are not in the list. */
  unreadable: z.array(z.string()).optional(),
});
export type EvaluationPage = z.infer<typeof evaluationPageSchema>;

/** A line of SWE-bench's predictions file. */
export const predictionSchema = z.object({
  instance_id: z.string(),
  model_name_or_path: z.string(),
  model_patch: z.string(),
});
export type Prediction = z.infer<typeof predictionSchema>;
