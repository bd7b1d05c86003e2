import { z } from "zod";
import { fallbackCauseSchema } from "../config/models.js";
import { thinkingLevelSchema, variantOf, variantSchema } from "../config/variants.js";
import { STOP_REASONS } from "../loop/protocol.js";
import { sessionSeconds } from "../workspace/session/meter.js";
import { delaySchema } from "./delay.js";
import { proofSchema, requirementSchema } from "./proof-schema.js";
import { roleFields, roleFieldsSchema } from "./role.js";
import type { Run } from "./run.js";

export const runRecordSchema = z.object({
  id: z.string(),
  status: z.enum(["queued", "running", "waiting", "completed", "failed", "cancelled"]),
  stop_reason: z.enum(STOP_REASONS).nullable(),
  requested_by: z.string().nullable(),
  cancelled_by: z.string().nullable(),
  task: z.string(),
  /** Empty for a run with no repository. */
  repo: z.string(),
  base_commit: z.string(),
  workflow: z.string(),
  thinking_level: thinkingLevelSchema,
  thinking_level_source: z.string(),
  variant: variantSchema,
  iterations: z.int(),
  phase: z.string().nullable(),
  /** Null unless the run is waiting for the model or a sandbox. */
  delay: delaySchema.nullable(),
  answer: z.string().nullable(),
  /** Null unless the workflow has an `output_schema`. */
  output: z.record(z.string(), z.unknown()).nullable(),
  reasoning_summary: z.string().nullable(),
  checks: z.array(z.string()),
  verified: z.boolean().nullable(),
  /** Whether the workflow's validator accepted the answer. Null if it has none, or the run has not ended. */
  validated: z.boolean().nullable(),
  proof: proofSchema.nullable(),
  required_grade: requirementSchema.nullable(),
  branch: z.string().nullable(),
  /** The commit that the run left the branch at. Null for a revision that added none. */
  commit: z.string().nullable(),
  pull_request: z.string().nullable(),
  ...roleFieldsSchema.shape,
  /** The runs whose results it was given. */
  from_runs: z.array(z.string()),
  steered: z.boolean(),
  critiques: z.object({ count: z.int(), revised: z.int() }),
  shared_cap: z.boolean(),
  in_outage: z.literal(true).optional(),
  changed_files: z.array(z.string()),
  flags: z.object({
    tests_changed: z.array(z.string()),
    check_definitions_changed: z.array(z.string()),
    dependencies_changed: z.array(z.string()),
  }),
  cost_usd: z.number().nullable(),
  unconfirmed_cost_usd: z.number(),
  assumed_cost_usd: z.number().optional(),
  max_cost_usd: z.number(),
  /** How long its sandbox on Azure has been billed for, idling included. Null if it has had none. */
  sandbox_seconds: z.int().nullable(),
  context_budget: z.int(),
  usage: z.object({
    input_tokens: z.int(),
    output_tokens: z.int(),
    cache_creation_input_tokens: z.int(),
    cache_read_input_tokens: z.int(),
  }),
  fallbacks: z.array(
    z.object({
      model: z.string(),
      provider: z.string(),
      in_place_of: z.string(),
      cause: fallbackCauseSchema,
      calls: z.int(),
    }),
  ),
  pending_approvals: z.array(
    z.object({
      id: z.string(),
      tool: z.string(),
      input: z.unknown(),
      reason: z.string(),
      deadline: z.string(),
    }),
  ),
  unread_messages: z.array(z.string()),
  notices: z.array(z.string()),
  error: z.string().nullable(),
  created_at: z.string(),
  finished_at: z.string().nullable(),
});
export type RunRecord = z.infer<typeof runRecordSchema>;

export function recordOf(run: Run): RunRecord {
  const { spec, progress, charges, events } = run;
  const { finished, pendingApprovals } = progress;
  const activity = pendingApprovals.length > 0 ? "waiting" : "running";
  return {
    id: spec.id,
    status: finished?.status ?? (progress.hasStarted ? activity : "queued"),
    stop_reason: finished?.stop_reason ?? null,
    requested_by: spec.requested_by ?? null,
    cancelled_by: finished?.cancelled_by ?? null,
    task: spec.task,
    repo: spec.source.repo,
    base_commit: spec.source.commit,
    workflow: spec.workflow.name,
    thinking_level: spec.thinking_level,
    thinking_level_source: spec.thinking_level_source,
    variant: variantOf(spec.workflow),
    iterations: progress.iteration,
    phase: progress.phase,
    delay: progress.delay,
    answer: finished?.answer ?? null,
    output: finished?.output ?? null,
    reasoning_summary: finished?.reasoning_summary ?? null,
    checks: progress.profile.checks,
    verified: finished?.verified ?? null,
    validated: finished ? progress.validated : null,
    proof: (finished && progress.verification?.proof) ?? null,
    required_grade: spec.proof?.require ?? null,
    branch: finished?.branch ?? null,
    commit: finished?.commit ?? null,
    pull_request: finished?.pull_request ?? null,
    ...roleFields(spec.role),
    from_runs: spec.from_runs ?? [],
    steered: progress.messages > 0 || progress.approvals.size > 0,
    critiques: { ...progress.critiques },
    shared_cap: finished?.shared_cap ?? false,
    in_outage: finished?.in_outage,
    changed_files: finished?.changed_files ?? [],
    flags: { tests_changed: [], check_definitions_changed: [], dependencies_changed: [], ...finished?.flags },
    cost_usd: progress.cost,
    unconfirmed_cost_usd: Number(progress.unconfirmed.usd.toFixed(8)),
    assumed_cost_usd: Number(charges.assumedCost.toFixed(8)) || undefined,
    max_cost_usd: spec.workflow.max_cost_usd,
    sandbox_seconds: sessionSeconds(run, Date.parse(events.at(-1)?.time ?? spec.created_at)),
    context_budget: spec.workflow.context_budget,
    usage: { ...progress.usage },
    fallbacks: [...progress.fallbacks.values()],
    pending_approvals: pendingApprovals.map(({ id, tool, input, reason, deadline }) => ({
      id,
      tool,
      input,
      reason,
      deadline,
    })),
    unread_messages: finished?.unread_messages ?? [],
    notices: [...new Set([...spec.notices, ...progress.notices])],
    error: finished?.error ?? null,
    created_at: spec.created_at,
    finished_at: finished?.time ?? null,
  };
}

export const runPageSchema = z.object({
  runs: z.array(runRecordSchema),
  next: z.string().optional(),
  /** Why some stored runs are not in the list, or cannot go on. */
  unreadable: z.array(z.string()).optional(),
});
export type RunPage = z.infer<typeof runPageSchema>;
