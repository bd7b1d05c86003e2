import { z } from "zod";
import { withMeanings } from "../config/meanings.js";
import { fallbackCauseSchema } from "../config/models.js";
import { thinkingLevelSchema, variantOf, variantSchema } from "../config/variants.js";
import { STOP_REASONS } from "../loop/protocol.js";
import { sessionSeconds } from "../workspace/session/meter.js";
import { delaySchema } from "./delay.js";
import { nextSchema, unreadableSchema } from "./page-schema.js";
import { proofSchema, requirementSchema } from "./proof-schema.js";
import { roleFields, roleFieldsSchema } from "./role.js";
import type { Run } from "./run.js";

const stopReasonSchema = withMeanings(z.enum(STOP_REASONS), {
  answered:
    "The model answered, and nothing sent the answer back. Only this reason gives the status `completed`.",
  max_iterations: "The run used all of its iterations.",
  budget: "The next call did not fit a cap on dollars or tokens.",
  stuck:
    "The agent kept repeating the same calls with the same results, even after it was told so. Or its answers kept missing the `output_schema`.",
  blocked: "The agent said that it could not go on, with `report_blocked`.",
  checks_failed:
    "The checks failed three times on the same files, or still failed when the iterations ran out. It also stands for checks that were not approved, for tests that failed before the run, and for answers that a validator kept rejecting.",
  guardrail: "A rule in `guardrails.yaml` or a hook stopped the run.",
  refused: "The model refused to act.",
  model_error: "The model's API failed in a way that waiting would not mend.",
  workspace_error:
    "The checkout, its setup, the sandbox, an MCP server or the delivery of the branch failed, or a step kept throwing.",
  cancelled: "Someone cancelled the run.",
}).meta({ title: "Stop reason", description: "Why a run ended." });

export const runRecordSchema = z
  .object({
    id: z.string().describe("The run's id."),
    status: z
      .enum(["queued", "running", "waiting", "completed", "failed", "cancelled"])
      .describe(
        "Where the run stands. It is `waiting` while it needs a person's answer, and stays `running` during a delay.",
      ),
    stop_reason: stopReasonSchema.nullable().describe("Why the run ended. It is null until then."),
    requested_by: z
      .string()
      .nullable()
      .describe(
        "The name of the caller who asked for it. That is a key's name, `service key`, or `user:NAME` for the CLI with no service. It can also be `entra:NAME`, `github:LOGIN`, `azure-devops:NAME` or `queue:feature-retries`. For failed CI the forge's name is followed by `:ci`. It is null for a run from before names were recorded.",
      ),
    cancelled_by: z.string().nullable().describe("The name of the caller who cancelled it."),
    task: z.string().describe("What was asked, with secrets redacted."),
    follow_up: z
      .string()
      .nullable()
      .describe(
        "The message that a fork was started with. Its `task` is that of the run that it was forked from.",
      ),
    repo: z.string().describe("The repository's path or URL. It is empty for a run with no repository."),
    base_commit: z.string().describe("The commit that the run started at."),
    graded_from: z
      .string()
      .nullable()
      .describe(
        "For a revision or a fork of one, the commit against which its whole branch is graded. It is null if only its own change is.",
      ),
    workflow: z.string().describe("The name of its workflow."),
    thinking_level: thinkingLevelSchema.describe("The level that it thinks at."),
    thinking_level_source: z.string().describe("The rule that chose the level."),
    variant: variantSchema.describe("The mode, the level and the thought mode as one name."),
    iterations: z
      .int()
      .describe(
        "The number of the latest iteration. A fork, a revision or a turn counts on from the run before it.",
      ),
    phase: z.string().nullable().describe("The phase that the run is in."),
    delay: delaySchema
      .nullable()
      .describe("It is null unless the run is waiting for the model or a sandbox."),
    answer: z.string().nullable().describe("The model's final answer."),
    output: z
      .record(z.string(), z.unknown())
      .nullable()
      .describe("The answer as a value. It is null unless the workflow has an `output_schema`."),
    reasoning_summary: z.string().nullable().describe("Three to five sentences on how the run went."),
    checks: z.array(z.string()).describe("The commands that its change has to pass."),
    verified: z
      .boolean()
      .nullable()
      .describe(
        "It is true if the final files are graded `proven` or `unproven`, false if they are not, and null if there are no checks or nothing changed. A program's validator also counts. Its refusal gives false, and its acceptance gives true unless checks say otherwise or a repository has changed.",
      ),
    validated: z
      .boolean()
      .nullable()
      .describe(
        "Whether the program's validator accepted the answer. It is null if there is none, or the run has not ended.",
      ),
    proof: proofSchema
      .nullable()
      .describe("The grade of the final files. It is null if they were not graded."),
    required_grade: requirementSchema.nullable().describe("The request's `require`."),
    branch: z
      .string()
      .nullable()
      .describe(
        "The branch that holds the result, which a failed run keeps too. It is null if nothing changed, there is no repository, or that is a URL which is not published to.",
      ),
    commit: z
      .string()
      .nullable()
      .describe("The commit that the run left its branch at. It is null for a revision that added none."),
    pull_request: z.string().nullable().describe("The URL of its pull request."),
    ...roleFieldsSchema.shape,
    from_runs: z.array(z.string()).describe("The runs whose results it was given."),
    steered: z
      .boolean()
      .describe("Whether a person took part, by a message or by being asked for an approval."),
    critiques: z
      .object({
        count: z.int().describe("How many plans were critiqued."),
        revised: z.int().describe("How many of them were sent back."),
      })
      .describe("What the critique made of its plans."),
    shared_cap: z.boolean().describe("Whether it was ended by a cap that runs share, and not by its own."),
    in_outage: z
      .literal(true)
      .optional()
      .describe("It is present if the run's own cap went on calls that failed and may have been billed."),
    changed_files: z
      .array(z.string())
      .describe("The paths that it added, changed or deleted. The list is filled when the run ends."),
    flags: z
      .object({
        tests_changed: z
          .array(z.string())
          .describe("The tests that changed, which could have made the checks pass falsely."),
        check_definitions_changed: z
          .array(z.string())
          .describe("The changed files that define what the checks do."),
        dependencies_changed: z
          .array(z.string())
          .describe("The manifests and lockfiles whose packages changed."),
      })
      .describe("The changed files that need a person's eye."),
    cost_usd: z
      .number()
      .nullable()
      .describe(
        "What its calls to models have cost, with those of the runs that it delegated to. It is null if a model has no price.",
      ),
    unconfirmed_cost_usd: z
      .number()
      .describe(
        "The worst case of a call in flight and of any that may have been billed, plus an estimate for replies that broke off.",
      ),
    assumed_cost_usd: z
      .number()
      .optional()
      .describe(
        "What the shared caps count for its own calls to a model with no price. It is absent if there were none.",
      ),
    max_cost_usd: z.number().describe("Its own cap, in dollars."),
    sandbox_seconds: z
      .int()
      .nullable()
      .describe(
        "How long its sandbox on Azure has been billed for, idling included. It is null if the run has had none.",
      ),
    context_budget: z.int().describe("The most tokens that its conversation may take."),
    usage: z
      .object({
        input_tokens: z.int().describe("Input that was neither read from the cache nor written to it."),
        output_tokens: z.int().describe("Output, which includes thinking."),
        cache_creation_input_tokens: z.int().describe("Input that was written to the cache."),
        cache_read_input_tokens: z.int().describe("Input that was read from the cache."),
      })
      .meta({ title: "Usage", description: "The tokens that calls to models have used." }),
    fallbacks: z
      .array(
        z.object({
          model: z.string().describe("The model that answered."),
          provider: z.string().describe("The provider that it was reached through."),
          in_place_of: z.string().describe("The model that the workflow names."),
          cause: fallbackCauseSchema.describe("Why the first model did not answer."),
          calls: z.int().describe("How many calls it answered."),
        }),
      )
      .describe("The calls that a fallback answered."),
    pending_approvals: z
      .array(
        z.object({
          id: z.string().describe("The approval's id, which an answer names."),
          tool: z.string().describe("The tool that was called. It is `plan` for a review of the plan."),
          input: z.unknown().describe("The call's input."),
          reason: z.string().describe("Why a person is being asked."),
          deadline: z.string().describe("When the call is denied for want of an answer."),
        }),
      )
      .describe("What the run is waiting for a person to decide."),
    queued_messages: z
      .array(z.string())
      .describe(
        "The messages that have been accepted, and that the agent is still to read. A webhook's record has none.",
      ),
    unread_messages: z
      .array(z.string())
      .describe("The messages that were accepted, but that the run ended before reading."),
    notices: z.array(z.string()).describe("What Sixphase has to tell the user about the run."),
    error: z.string().nullable().describe("What went wrong, and what to do about it."),
    created_at: z.string().describe("When it was asked for."),
    finished_at: z.string().nullable().describe("When it ended."),
  })
  .meta({
    title: "Run",
    description: "A run's record. `sixphase show ID --json` prints it, and `GET /runs/{id}` returns it.",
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
    follow_up: (spec.role.kind === "fork" && spec.role.message) || null,
    repo: spec.source.repo,
    base_commit: spec.source.commit,
    graded_from: run.plan.gradedFrom?.commit ?? null,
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
    queued_messages: [],
    unread_messages: finished?.unread_messages ?? [],
    notices: [...new Set([...spec.notices, ...progress.notices])],
    error: finished?.error ?? null,
    created_at: spec.created_at,
    finished_at: finished?.time ?? null,
  };
}

export const runPageSchema = z.object({
  runs: z.array(runRecordSchema).describe("The runs, newest first."),
  next: nextSchema,
  unreadable: unreadableSchema,
});
export type RunPage = z.infer<typeof runPageSchema>;
