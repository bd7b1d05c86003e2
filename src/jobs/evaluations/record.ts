import { z } from "zod";
import { withMeanings } from "../../config/meanings.js";
import { variantSchema } from "../../config/variants.js";
import { delaySchema } from "../../runs/delay.js";
import { nextSchema, unreadableSchema } from "../../runs/page-schema.js";

export const trialSchema = z
  .object({
    task: z.string().describe("The task's id."),
    variant: variantSchema.describe("The variant that it runs under."),
    repeat: z.int().describe("Which repeat it is, from 1."),
    status: withMeanings(
      z.enum(["pending", "running", "grading", "passed", "failed", "ungraded", "error", "cut_off"]),
      {
        pending: "It has not started.",
        running: "The agent is working.",
        grading: "The hidden checks are running.",
        passed: "The result matched what was expected, and passed the hidden checks.",
        failed: "The result did not match, or failed a hidden check.",
        ungraded: "The task has nothing to grade with, or its `control` does not pass here.",
        error: "The model's API, the machine or the task was at fault.",
        cut_off: "A shared cap or a cancel ended it early.",
      },
    ).describe("Where it stands. Only `passed` and `failed` count toward a pass rate."),
    reason: z
      .string()
      .optional()
      .describe("Why it did not pass, such as the first difference from what was expected."),
    run_id: z.string().optional().describe("The agent's run."),
    grader_id: z.string().optional().describe("The run of the hidden checks."),
    work: z
      .object({
        stop_reason: z.string().describe("The run's stop reason."),
        cost_usd: z.number().describe("What the run cost."),
        seconds: z.number().describe("How long it took."),
        iterations: z.int().describe("How many iterations it used."),
        verified: z.boolean().optional().describe("Whether Sixphase called it verified."),
      })
      .optional()
      .describe("It is present once the agent's run has come to an end of its own."),
  })
  .meta({ title: "Trial", description: "One task under one variant, once." });
export type Trial = z.infer<typeof trialSchema>;

const resultSchema = z
  .object({
    variant: variantSchema.describe("The variant."),
    passed: z.int().describe("How many of its trials passed."),
    failed: z.int().describe("How many failed."),
    ungraded: z.int().describe("How many could not be graded."),
    errors: z.int().describe("How many met an error of the model's API, the machine or the task."),
    unfinished: z.int().describe("How many have not started, are under way or were cut off."),
    tasks: z.int().describe("How many tasks have a graded trial."),
    pass_rate: z
      .number()
      .nullable()
      .describe("The mean over those tasks of the share of their graded trials that passed."),
    interval: z
      .object({ low: z.number().describe("Its lower end."), high: z.number().describe("Its upper end.") })
      .nullable()
      .describe(
        "Wilson's 95% interval, with the number of tasks as the sample size. Repeats steady the rate, but never count as more tasks.",
      ),
    verified: z
      .int()
      .describe(
        "How many graded trials Sixphase called verified, by its checks or by a program's validator.",
      ),
    false_verified: z.int().describe("How many of those then failed their grading."),
    false_verified_rate: z.number().nullable().describe("That number as a share of `verified`."),
    mean_cost_usd: z.number().nullable().describe("The mean cost of a run."),
    median_seconds: z.number().nullable().describe("The median time of a run."),
    mean_iterations: z.number().nullable().describe("The mean number of iterations in a run."),
  })
  .meta({
    title: "Variant result",
    description:
      "How one variant has done in an evaluation. The cost, the time and the iterations are of the agent's finished runs, without grading.",
  });
export type VariantResult = z.infer<typeof resultSchema>;

const comparisonSchema = z
  .object({
    first: variantSchema.describe("One variant."),
    second: variantSchema.describe("The other."),
    tasks: z.int().describe("How many tasks were graded under both."),
    first_wins: z.int().describe("How many of them the first did better on."),
    second_wins: z.int().describe("How many of them the second did better on."),
    p_value: z.number().describe("How likely so large a difference is by chance."),
    better: variantSchema
      .nullable()
      .describe(
        "The better variant. It is null unless `p_value` is below 0.05 divided by the number of pairs.",
      ),
  })
  .meta({ title: "Variant comparison", description: "A sign test between two variants of an evaluation." });
export type VariantComparison = z.infer<typeof comparisonSchema>;

export const evaluationSchema = z
  .object({
    id: z.string().describe("The evaluation's id."),
    name: z.string().describe("The name of its suite."),
    requested_by: z.string().nullish().describe("The name of the caller who asked for it."),
    cancelled_by: z.string().nullish().describe("The name of the caller who cancelled it."),
    workflow: z.string().describe("The workflow that its trials run."),
    status: z
      .enum(["running", "completed", "stopped", "cancelled"])
      .describe(
        "Where it stands. One in which no trial has a result ends as `stopped`. Any that has ended can be resumed while a trial has no result.",
      ),
    error: z.string().nullable().describe("Why it stopped, and what to do about it."),
    delay: delaySchema
      .nullable()
      .describe(
        "It is null unless one of its runs is waiting for the model or a sandbox, and is then the oldest such delay.",
      ),
    needs_resume: z
      .literal(true)
      .optional()
      .describe("It is present while a damaged history holds it up. Resuming it mends that."),
    cost_usd: z.number().describe("What all its runs have cost."),
    max_cost_usd: z.number().describe("The cap that its runs share."),
    results: z.array(resultSchema).describe("How each variant has done."),
    comparisons: z.array(comparisonSchema).describe("A comparison of each pair of variants."),
    conclusions: z.array(z.string()).describe("What the comparisons show, in words."),
    trials: z.array(trialSchema).describe("Every trial."),
    notices: z.array(z.string()).describe("What Sixphase has to tell the user about the evaluation."),
    created_at: z.string().describe("When it was asked for."),
    finished_at: z.string().nullable().describe("When it ended."),
  })
  .meta({
    title: "Evaluation",
    description:
      "An evaluation's record. `sixphase show ID --json` prints it, and `GET /evaluations/{id}` returns it.",
  });
export type EvaluationRecord = z.infer<typeof evaluationSchema>;

export const evaluationPageSchema = z.object({
  evaluations: z
    .array(evaluationSchema.omit({ trials: true }))
    .describe("The evaluations, newest first, without their trials."),
  next: nextSchema,
  unreadable: unreadableSchema,
});
export type EvaluationPage = z.infer<typeof evaluationPageSchema>;

/** A line of SWE-bench's predictions file. */
export const predictionSchema = z.object({
  instance_id: z.string().describe("The task's id."),
  model_name_or_path: z.string().describe("`sixphase-` and the variant's name."),
  model_patch: z.string().describe("The agent's change."),
});
export type Prediction = z.infer<typeof predictionSchema>;
