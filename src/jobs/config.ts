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
  forge: forgeSchema,
  features: z.strictObject({
    workflow: z.string().min(1),
    parallel: z.int().positive().max(100),
    max_attempts: z.int().positive(),
    max_cost_usd: z.number().positive(),
    recheck_passing: z.boolean(),
    require: requirementSchema.optional(),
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
};

const shadow = z.strictObject({
  variant: variantSchema,
  /** Of the workflow's real runs, from 0 to 1. */
  share,
  /** The flag's value in config: whether the variant is the live one, and the workflow's own level its shadow. */
  live: z.boolean().optional(),
  max_cost_usd: z.number().positive().optional(),
  without_hooks: z.boolean().optional(),
});

export const JOB_ADDITIONS = {
  service,
  workflow: { shadow: shadow.optional() },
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
