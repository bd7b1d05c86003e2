// What the jobs add to the operator's config.

import { z } from "zod";
import type { InCode } from "../config/in-code.js";
import { type Config, configLoader } from "../config/load.js";
import { webUrl } from "../config/service.js";
import { variantSchema } from "../config/variants.js";
import type { Workflow } from "../config/workflows.js";
import { FieldError, UserError } from "../errors.js";
import { requirementSchema } from "../runs/proof-schema.js";
import { forgeSchema, listingsIn } from "./listings.js";

const share = z.number().min(0).max(1);

const service = {
  forge: forgeSchema.describe("The repositories whose issues, reviews and CI start work."),
  features: z
    .strictObject({
      workflow: z.string().min(1).describe("The workflow that builds each feature, and the foundation."),
      parallel: z.int().positive().max(100).describe("How many independent features are worked on at once."),
      max_attempts: z.int().positive().describe("How many attempts each feature gets."),
      max_cost_usd: z.number().positive().describe("The cap on one batch with all its runs, in dollars."),
      recheck_passing: z
        .boolean()
        .describe(
          "Moves the branch only once `e2e` has passed for every feature that it marks. Turn it off if one run of `e2e` covers them all.",
        ),
      require: requirementSchema
        .optional()
        .describe(
          "The least grade that the gate accepts. Without it, the gate also takes a weakened change that the critic has accepted.",
        ),
    })
    .describe("The settings for feature batches."),
  shadow_daily_cost_usd: z
    .number()
    .positive()
    .describe(
      "The cap on all shadows together for each UTC day, in dollars. They do not count toward `daily_cost_usd`.",
    ),
  flags: z
    .strictObject({
      provider: z
        .enum(["config", "flagsmith"])
        .describe(
          "With `flagsmith`, the flag is read from Flagsmith with `SIXPHASE_FLAGSMITH_KEY`. If that lacks the flag or takes over 1.5 seconds, `shadow.live` decides.",
        ),
      api_url: webUrl.optional().describe("The address of Flagsmith's API, if you host it yourself."),
    })
    .describe("Where the flag `sixphase-WORKFLOW-variant-live` is kept."),
  report: z
    .strictObject({
      model: z.string().min(1).describe("The model that labels failed runs."),
      min_runs: z.int().positive().describe("A workflow with fewer runs gets no advice."),
      hallucination_rate: share.describe(
        "If hallucinations end a larger share of a workflow's runs, the report advises more reasoning.",
      ),
      reasoning_error_rate: share.describe(
        "If reasoning errors end a larger share of a workflow's runs, the report advises more reasoning.",
      ),
      revise_rate: share.describe(
        "If the critique changes a smaller share of the plans, the report advises a lower level.",
      ),
    })
    .describe("The settings for `sixphase report`."),
};

const shadow = z.strictObject({
  variant: variantSchema.describe("The variant that repeats the task."),
  share: share.describe("The share of the workflow's runs that get a shadow."),
  live: z.boolean().optional().meta({
    default: false,
    description:
      "Makes the variant the live one, and the workflow's own level its shadow. This is the flag's value unless Flagsmith gives one.",
  }),
  max_cost_usd: z
    .number()
    .positive()
    .optional()
    .describe("The cap on one shadow, in dollars. The default is the workflow's."),
  without_hooks: z
    .boolean()
    .optional()
    .describe("Accepts that a shadow runs no hooks. It is required if hooks guard the workflow."),
});

export const JOB_ADDITIONS = {
  service,
  workflow: {
    shadow: shadow
      .optional()
      .describe(
        "Repeats some of the workflow's runs under another variant, only as evidence. A shadow starts once the real run has ended, makes no branch and asks nobody.",
      ),
  },
  cues: [
    "unattended",
    "feature",
    "feature_e2e",
    "feature_notes",
    "feature_retry",
    "feature_resume",
    "feature_review",
    "feature_diff",
    "feature_proof",
    "list_sent_back",
    "foundation",
    "foundation_review",
    "revision_fresh",
    "revision_commits",
    "revision_merged",
    "revision_resumed",
    "revision_dropped",
    "issue_by_other",
    "discussion",
    "review_places",
    "ci_task",
    "ci_log",
    "update_task",
  ],
  products: ["feature_list"],
} as const;

export type JobSettings = z.infer<z.ZodObject<typeof service>>;
export type JobCue = (typeof JOB_ADDITIONS.cues)[number];
export type Shadowing = { shadow?: z.infer<typeof shadow> };
export type JobConfig = Config<JobSettings, Shadowing, JobCue>;

export function jobConfigLoader(
  tools: readonly string[],
  code: InCode,
): (folder: string | undefined) => Promise<JobConfig> {
  const load = configLoader({ ...JOB_ADDITIONS, tools }, code);
  return async (folder) => {
    const config = await load(folder);
    for (const workflow of config.workflows.values()) requireGuardedShadow(workflow);
    listingsIn(config); // Throws if one could not work.
    return config;
  };
}

/** Leaving a run unattended must not be a way round the operator's review. */
export function requireNoPlanReview({ name, plan_review }: Workflow): void {
  if (plan_review)
    throw new FieldError(
      "unattended",
      `the workflow "${name}" has plan_review, so it can change nothing without a person. Attend it, or use another workflow.`,
    );
}

function requireGuardedShadow({ name, shadow, hooks }: Workflow & Shadowing): void {
  if (
    !shadow ||
    shadow.without_hooks ||
    [hooks.run_start, hooks.before_tool, hooks.after_tool].flat().length === 0
  )
    return;
  throw new UserError(
    `workflows.yaml: workflows.${name}.shadow: a shadow runs no hooks, since they have outside effects, so yours would not guard it. Set "without_hooks: true" to accept that.`,
  );
}
