import { z } from "zod";
import { unreadableSchema } from "../../runs/page-schema.js";
import { failureClassSchema, labelSchema } from "./labels.js";

const dollars = z.number().nullable();

const workflowSchema = z.object({
  workflow: z.string().describe("The workflow's name."),
  runs: z
    .int()
    .describe(
      "How many runs succeeded, or failed through the agent's own work. The rates are shares of these.",
    ),
  later_turns: z.int().describe("How many of those were later turns of a conversation."),
  succeeded: z.int().describe("How many succeeded."),
  success_rate: z.number().nullable().describe("The share that succeeded."),
  classes: z
    .record(
      failureClassSchema,
      z.object({
        count: z.int().describe("How many runs have the class."),
        rate: z.number().describe("Their share of the runs."),
      }),
    )
    .describe("The failures of each class."),
  unlabelled: z.int().describe("How many failed runs have no class."),
  infrastructure: z
    .int()
    .describe("How many runs met an error of the model or the workspace, or a shared cap that ran out."),
  stopped: z.int().describe("How many were cancelled, blocked by a guardrail, or refused by the model."),
  cost_usd: dollars.describe("What all the workflow's runs cost, with those that the rates leave out."),
  cost_per_success_usd: dollars.describe("That cost divided by the successes."),
  critiques: z
    .object({
      count: z.int().describe("How many plans were critiqued."),
      revised: z.int().describe("How many of them were sent back."),
    })
    .describe("What the critique made of their plans."),
  advice: z
    .array(
      z.object({
        kind: z
          .enum(["too_few_runs", "more_reasoning", "lower_level", "none"])
          .describe("The kind of advice."),
        text: z.string().describe("The advice in words."),
      }),
    )
    .describe("What the figures suggest, by the thresholds under `report` in `service.yaml`."),
});
export type WorkflowReport = z.infer<typeof workflowSchema>;

const sideSchema = z
  .object({
    variant: z.string().describe("The variant."),
    succeeded: z.int().describe("How many of its runs succeeded."),
    succeeded_alone: z.int().describe("In how many pairs it succeeded and the other did not."),
    verified: z
      .int()
      .describe(
        "How many successes the checks or the validator vouched for. Any other success means only that the run gave an answer.",
      ),
    cost_usd: dollars.describe("What its runs cost."),
    mean_seconds: z.number().describe("The mean time of a run."),
  })
  .meta({
    title: "Shadow side",
    description: "How one of two variants did in the pairs where they shadowed each other.",
  });
export type Side = z.infer<typeof sideSchema>;

const comparisonSchema = z.object({
  workflow: z.string().describe("The workflow's name."),
  pairs: z.int().describe("How many pairs of a run and its shadow count."),
  left_out: z
    .int()
    .describe(
      "How many pairs say nothing, because one run was stopped or met a fault, a person helped the real one, or a withheld tool was called.",
    ),
  withheld: z
    .object({
      tools: z.array(z.string()).describe("The tools with effects that they lacked."),
      pairs: z
        .int()
        .describe("How many pairs were left out because a run or its child called one, or tried to."),
    })
    .describe("What the shadows had to do without."),
  outputs: z
    .object({
      pairs: z.int().describe("In how many pairs both runs gave one."),
      agreed: z.int().describe("In how many of those the two agreed exactly."),
    })
    .describe("How the typed outputs compare."),
  sides: z.tuple([sideSchema, sideSchema]).describe("The two variants."),
  p_value: z.number().describe("How likely so large a difference is by chance, by a sign test."),
  better: z
    .string()
    .nullable()
    .describe(
      "The better variant. It is null unless `p_value` is below 0.05, which takes at least six pairs that differ.",
    ),
});
export type Comparison = z.infer<typeof comparisonSchema>;

export const reportSchema = z
  .object({
    workflows: z.array(workflowSchema).describe("The figures for each workflow."),
    people: z
      .array(
        z.object({
          name: z
            .string()
            .nullable()
            .describe("The caller's name. It is null for runs from before names were recorded."),
          runs: z.int().describe("How many runs they asked for."),
          cost_usd: dollars.describe("What those cost."),
        }),
      )
      .describe("What each caller's finished runs cost, the dearest first."),
    shadows: z
      .array(comparisonSchema)
      .describe("A comparison of each pair of variants that shadowed each other."),
    labels: z.array(labelSchema).describe("The labels of the failed runs."),
    to_label: z.array(z.string()).describe("The failed runs that no model has looked at yet."),
    unreadable: unreadableSchema,
  })
  .meta({
    title: "Report",
    description:
      "The report on failures and shadows. `sixphase report --json` prints it, and `GET /report` returns it.",
  });
export type Report = z.infer<typeof reportSchema>;
