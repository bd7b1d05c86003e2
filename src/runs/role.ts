// The one file in which the agent's tiers know what runs are for. A new kind of run is a member of `Role`,
// and a case in `planOf` and in `roleFields`.

import { z } from "zod";
import { branchPrefix, featuresBranch } from "../config/commits.js";
import type { ServiceConfig } from "../config/service.js";
import { ORCHESTRATOR } from "../loop/state.js";
import { DAILY_LEDGER, dailyCaps, type SharedCap, TODAY } from "../models/caps.js";
import type { Source } from "../workspace/git/location.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import type { Onto, RunPlan } from "./plan.js";

/** Why a run exists. It is stored in the run's spec. `of` is always another run's id. */
export type Role =
  /** A person or a program asked for it. */
  | { kind: "task"; experiment?: Experiment; is_unattended?: true; issue?: ForIssue }
  /** It carries on from another run, and keeps that run's limits on what it may do. */
  | ({
      kind: "fork";
      of: string;
      iteration: number;
      message?: string;
      graded_from?: Checkpoint;
    } & KeptByForks)
  /** It answers the next message of the conversation that the run `first` began, which has no branch. */
  | ({
      kind: "turn";
      first: string;
      of: string;
      iteration: number;
      message: string;
      is_unattended?: true;
    } & KeptByForks)
  /** It adds to a branch that the run or batch `first` made, and carries on a conversation about it if there is one. */
  | Revision
  /** Another run's agent delegated it. */
  | { kind: "child"; of: string; parent: Role }
  /** It repeats a task under another variant, only as evidence. */
  | { kind: "shadow"; of: string; daily_cost_usd: number }
  /** An agent's try at an evaluation's task. */
  | { kind: "trial"; task: EvaluationTask }
  /** An agent's try at a feature, or at what comes before the features. It may carry on from an earlier one's work. */
  | { kind: "attempt"; batch: InBatch; resumes?: string; rests_on_e2e?: boolean }
  /** A critic's reading of an attempt. */
  | { kind: "review"; of: string; batch: InBatch }
  /** An auditor's reading of a batch's branch. */
  | { kind: "audit"; batch: InBatch }
  /** A scripted model takes it through the service, to show that a deployment works. */
  | { kind: "deployment_check"; script: "questions" | "fix" }
  /** It has no model, and only checks another run's change. */
  | { kind: "check"; of: string; by: Gate | Sweep | Grader | Head };

export type KeptByForks = Pick<RunPlan, "frozen" | "judges" | "isGenerated" | "isNarrowed">;

export interface Revision extends Omit<KeptByForks, "judges" | "isGenerated"> {
  kind: "revision";
  first: string;
  /** `message` is what was asked for. */
  after?: { of: string; iteration: number; message: string };
  onto: Onto;
  /** The branch that this one is for, if that is known. */
  base?: string;
  /** The local clone that the branch was pushed from. */
  clone?: string;
  /** Present on a batch's branch: the features that must still pass. */
  marked?: Marked[];
  /** Present if a pull request's orchestration asked for it. */
  pull?: InPull;
  is_unattended?: true;
}

/** `watcher` is the orchestration that reports on the run there. */
export interface ForIssue {
  number: number;
  watcher: string;
}

/** `max_cost_usd` is what the pull request's cap leaves for the runs on its ledger. */
export interface InPull extends Budgeted {
  watcher: string;
}

/** Grades a commit of a pull request that no run has proved. */
export interface Head {
  kind: "head";
  commit: string;
  /** The starting commit has no checks, so they are the branch's. */
  has_own_checks: boolean;
  watcher: string;
}

/** A feature batch or an evaluation, and the cap that all its runs share. */
export interface Budgeted {
  id: string;
  max_cost_usd: number;
}

export interface EvaluationTask {
  evaluation: Budgeted;
  index: number;
  name: string;
}

export interface InBatch extends Budgeted {
  is_unattended?: true;
  /** What the batch is planned from and audited against. */
  spec_file?: string;
  /** What the work is to bring, which no other may change. */
  brings?: "list" | "checks";
}

/** A feature that is marked as passing. One that no gate has passed was marked by someone else. */
export interface Marked {
  id: string;
  was_gated: boolean;
}

export interface Gate {
  kind: "gate";
  batch: InBatch;
  feature_id: string;
  /** It is in no list, so it gets no mark, and has no test of its own. */
  is_foundation?: boolean;
  /** The features that must be seen to still pass. */
  earlier: Marked[];
  /** A feature that has passed on the starting commit. If it fails there now, the machine is at fault. */
  control?: string;
  /** Failing that, a few unbuilt features. The machine is at fault only if their tests have the same trouble. */
  others?: string[];
  /** The weakened tests that the critic was shown, and accepted. */
  excused?: string[];
  /** The branch on which the change waits for a sweep, if it needs one. */
  staging?: string;
}

/** Runs the e2e test of every marked feature on the starting commit, which then goes onto the batch's branch. */
export interface Sweep {
  kind: "sweep";
  batch: InBatch;
  /** From the last commit that passed a sweep to the starting commit, each with the feature that it added. */
  line: (Checkpoint & { feature_id?: string })[];
  marked: Marked[];
  /** The starting commit is a merge, on which no gate has run the checks. */
  needs_checks?: boolean;
}

export interface Grader {
  kind: "grader";
  task: EvaluationTask;
}

const experimentSchema = z.object({
  flag: z.string().describe("The flag's name."),
  value: z.boolean().describe("Whether the shadow's variant was live."),
  decided_by: z.string().describe("Where that value came from."),
  shadow_run_id: z.string().nullable().describe("The run that shadows this one, if one was drawn."),
  withheld_tools: z
    .array(z.string())
    .optional()
    .describe("The program's tools that have effects, which the shadow lacks."),
});
export type Experiment = z.infer<typeof experimentSchema>;

// Orchestration histories hold these names.
export const GATE_ORCHESTRATOR = "featureGate";
export const GRADER_ORCHESTRATOR = "grader";
export const HEAD_ORCHESTRATOR = "headProof";
export const WAKE_SCHEDULER = "wakeBatch";
export const START_SHADOW = "startShadow";

/** The folder that marks the unfinished runs which take no place under `max_unfinished_runs`. */
export const UNCOUNTED_MARKS = "unfinished-trials";

const SHADOW_LEDGER = `spend/${TODAY}.shadows.jsonl`;
export const DAILY_LEDGERS = [DAILY_LEDGER, SHADOW_LEDGER];

const BROUGHT = { list: ["feature_list.json"], checks: ["sixphase.yaml", "sixphase.yml"] };

const KEPT_WITH_RUN = { to: "record", isFlagged: false } as const;

export const MARKED_FEATURES = "marked features";

export const FROZEN_IN_A_BATCH: NonNullable<RunPlan["frozen"]> = {
  files: Object.values(BROUGHT).flat(),
  reason: "says what is to be built, which features pass, or how that is checked",
};

interface Planned {
  id: string;
  role: Role;
  service: ServiceConfig;
  source: Pick<Source, "kind">;
}

export function planOf({ id, role, service, source }: Planned): RunPlan {
  const branch = { to: "branch", name: branchPrefix(service) + id } as const;
  const task: RunPlan = {
    orchestrator: ORCHESTRATOR,
    hasModel: true,
    afterwards: [],
    whenWaiting: [],
    start: { from: "commit" },
    result: source.kind === "none" ? KEPT_WITH_RUN : { ...branch, onRemote: "pull_request" },
    reach: "attended",
    caps: dailyCaps(service),
    takesPlace: true,
  };

  switch (role.kind) {
    case "task": {
      const isShadowed = Boolean(role.experiment?.shadow_run_id);
      const afterwards = isShadowed ? [{ name: START_SHADOW, input: { runId: id } }] : [];
      const plan = { ...task, afterwards, reach: reachOf(role) };
      return role.issue ? watchedBy({ ...plan, issue: role.issue.number }, role.issue.watcher) : plan;
    }
    case "revision":
      return planOfRevision(task, role);
    case "turn": {
      const { of: runId, iteration, message, frozen, isGenerated, isNarrowed } = role;
      const start = { from: "conversation", runId, iteration, message } as const;
      return { ...task, start, result: KEPT_WITH_RUN, reach: reachOf(role), frozen, isGenerated, isNarrowed };
    }
    case "fork": {
      const { of: runId, iteration, message, frozen, judges, isGenerated, isNarrowed } = role;
      const start = { from: "conversation", runId, iteration, message } as const;
      const result = judges ? ({ to: "nowhere" } as const) : task.result;
      return {
        ...task,
        start,
        gradedFrom: role.graded_from,
        frozen,
        judges,
        isGenerated,
        isNarrowed,
        result,
      };
    }
    case "child":
      return {
        ...planOf({ id, role: role.parent, service, source }),
        afterwards: [],
        start: { from: "files" },
        onto: undefined,
        gradedFrom: undefined,
        alsoPasses: undefined,
        judges: undefined,
        bringsChecks: undefined,
        isTestedLater: true,
        isGenerated: true,
        isNarrowed: true,
        parentId: role.of,
        result: { to: "record", isFlagged: true },
      };
    case "shadow":
      // Shadows stay off the daily cap, which they could otherwise use up for real runs.
      return { ...asEvidence(task), reach: "isolated", caps: [shadowCap(role.daily_cost_usd)] };
    case "trial":
      return inEvaluation(task, role.task.evaluation);
    case "attempt":
      return {
        ...inBatch(task, role.batch),
        start: role.resumes ? { from: "work", runId: role.resumes } : task.start,
        bringsChecks: role.batch.brings === "checks",
        isTestedLater: role.rests_on_e2e,
        // It reaches a remote only through its gate.
        result: { ...branch, onRemote: "nothing" },
      };
    case "review":
      return {
        ...inBatch(task, role.batch),
        start: { from: "change" },
        judges: role.of,
        isNarrowed: true,
        result: { to: "nowhere" },
      };
    case "audit":
      // The report waits for it.
      return {
        ...inBatch(task, role.batch),
        reach: "unattended",
        isNarrowed: true,
        result: { to: "nowhere" },
      };
    case "deployment_check":
      return {
        ...asEvidence(task),
        // Its client answers the questions. Its config has no webhook.
        reach: role.script === "questions" ? "attended" : "isolated",
        caps: [],
        cannotFork: "only checks the deployment, and has no repository for a fork's branch",
      };
    case "check":
      return planOfCheck(
        { ...task, hasModel: false, start: { from: "change" }, judges: role.of },
        role.by,
        service,
      );
  }
}

function planOfRevision(task: RunPlan, role: Revision): RunPlan {
  const { after, onto, marked, pull, frozen, isNarrowed } = role;
  const plan: RunPlan = {
    ...task,
    start: after
      ? { from: "conversation", runId: after.of, iteration: after.iteration, message: after.message }
      : task.start,
    onto,
    gradedFrom: onto.graded_from,
    result: { to: "branch", name: onto.branch, onRemote: "pull_request" },
    reach: reachOf(role),
    frozen,
    isNarrowed,
    alsoPasses: marked && MARKED_FEATURES,
  };
  if (!pull) return plan;
  const setting = "max_cost_usd for this repository, under forge in service.yaml";
  const cap = { ledger: ledgerOfPull(pull.id), usd: pull.max_cost_usd, name: "pull request's cap", setting };
  return watchedBy({ ...plan, caps: [cap, ...plan.caps] }, pull.watcher);
}

function watchedBy(plan: RunPlan, watcher: string): RunPlan {
  const wake = { name: WAKE_SCHEDULER, input: { batchId: watcher } };
  return { ...plan, afterwards: [wake, ...plan.afterwards], whenWaiting: [wake] };
}

function planOfCheck(check: RunPlan, by: Gate | Sweep | Grader | Head, service: ServiceConfig): RunPlan {
  switch (by.kind) {
    case "gate":
      return {
        ...inBatch(check, by.batch),
        orchestrator: GATE_ORCHESTRATOR,
        bringsChecks: by.batch.brings === "checks",
        result: {
          to: "branch",
          name: by.staging ?? featuresBranch(service),
          onRemote: "push",
          onlyIfPassed: true,
        },
        cannotFork: "is a gate, and has no conversation to fork",
      };
    case "sweep":
      return {
        ...inBatch(check, by.batch),
        orchestrator: GATE_ORCHESTRATOR,
        start: { from: "commit" },
        result: { to: "nowhere" },
        cannotFork: "is a sweep, and has no conversation to fork",
      };
    case "head":
      return {
        ...watchedBy(check, by.watcher),
        orchestrator: HEAD_ORCHESTRATOR,
        start: { from: "commit" },
        bringsChecks: by.has_own_checks,
        result: { to: "record", isFlagged: true },
        cannotFork: "only grades a commit, and has no conversation to fork",
      };
    case "grader":
      return {
        ...inEvaluation(check, by.task.evaluation),
        orchestrator: GRADER_ORCHESTRATOR,
        // Its tests are the suite's, which no agent put there.
        result: { to: "record", isFlagged: false },
      };
  }
}

function asEvidence(plan: RunPlan): RunPlan {
  return { ...plan, result: { to: "record", isFlagged: true }, reach: "silent", takesPlace: false };
}

function inEvaluation(plan: RunPlan, { id, max_cost_usd: usd }: Budgeted): RunPlan {
  return {
    ...asEvidence(plan),
    afterwards: [{ name: WAKE_SCHEDULER, input: { batchId: id } }],
    caps: [
      {
        ledger: ledgerOfEvaluation(id),
        usd,
        name: "evaluation cap",
        setting: "its cost cap, which can be raised when it is resumed",
      },
      ...plan.caps,
    ],
    cannotFork: "is part of an evaluation, and has no repository for a fork's branch",
  };
}

function inBatch(plan: RunPlan, batch: InBatch): RunPlan {
  const { id, max_cost_usd: usd, spec_file, brings } = batch;
  const setting = "the cost cap that a batch is started with, or features.max_cost_usd in service.yaml";
  const wake = [{ name: WAKE_SCHEDULER, input: { batchId: id } }];
  const frozen = FROZEN_IN_A_BATCH.files.filter((file) => !brings || !BROUGHT[brings].includes(file));
  return {
    ...plan,
    afterwards: wake,
    whenWaiting: wake,
    reach: reachOf(batch),
    // A planner may have written the feature list.
    isGenerated: true,
    caps: [{ ledger: ledgerOfBatch(id), usd, name: "batch cap", setting }, ...plan.caps],
    frozen: { ...FROZEN_IN_A_BATCH, files: frozen.concat(spec_file?.toLowerCase() ?? []) },
    withoutChecks: "No check can run here, so nothing could show that a feature works.",
  };
}

function reachOf({ is_unattended }: { is_unattended?: true }): RunPlan["reach"] {
  return is_unattended ? "unattended" : "attended";
}

function shadowCap(usd: number): SharedCap {
  const setting = "shadow_daily_cost_usd in service.yaml";
  return { ledger: SHADOW_LEDGER, usd, name: "daily cap on shadows", setting };
}

export function ledgerOfBatch(id: string): string {
  return `batches/${id}/spend.jsonl`;
}

export function ledgerOfPull(id: string): string {
  return `topics/${id}/spend.jsonl`;
}

export function ledgerOfEvaluation(id: string): string {
  return `evaluations/${id}/spend.jsonl`;
}

/** What a run's record says of its role. */
export const roleFieldsSchema = z.object({
  batch_id: z.string().nullable().describe("The feature batch that it is part of."),
  forked_from: z
    .object({
      run_id: z.string().describe("The run that it carries on from."),
      iteration: z.int().describe("The iteration at whose end it starts."),
    })
    .nullable()
    .describe("It is null unless the run is a fork."),
  revision: z
    .object({
      branch: z.string().describe("The branch that it adds to."),
      first: z.string().describe("The run or batch that made the branch."),
      of: z.string().nullable().describe("The run whose conversation it carries on."),
    })
    .nullable()
    .describe("It is null unless the run is a revision."),
  turn: z
    .object({
      first: z.string().describe("The run that began the conversation."),
      of: z.string().describe("The turn before this one."),
    })
    .nullable()
    .describe("It is null unless the run is a later turn of a conversation."),
  parent_id: z.string().nullable().describe("The run that delegated this one."),
  is_gate: z
    .boolean()
    .describe("Whether it only runs checks, with no model, as a gate, a sweep or a grader does."),
  trial: z
    .object({
      kind: z.enum(["shadow", "evaluation", "deployment_check"]).describe("What it is part of."),
      of: z
        .string()
        .describe("The run that it shadows, the id of its evaluation, or the name of its script."),
    })
    .nullable()
    .describe("It is null unless the run is only there as evidence."),
  experiment: experimentSchema
    .nullable()
    .describe(
      "What the workflow's flag said as the run started. It is null unless the workflow has a `shadow`.",
    ),
});

export function roleFields(role: Role): z.infer<typeof roleFieldsSchema> {
  const none = {
    batch_id: null,
    forked_from: null,
    revision: null,
    turn: null,
    parent_id: null,
    is_gate: false,
    trial: null,
    experiment: null,
  };
  switch (role.kind) {
    case "task":
      return { ...none, experiment: role.experiment ?? null };
    case "fork":
      return { ...none, forked_from: { run_id: role.of, iteration: role.iteration } };
    case "revision":
      return {
        ...none,
        revision: { branch: role.onto.branch, first: role.first, of: role.after?.of ?? null },
      };
    case "turn":
      return { ...none, turn: { first: role.first, of: role.of } };
    case "child": {
      const { batch_id, trial } = roleFields(role.parent);
      return { ...none, batch_id, parent_id: role.of, trial };
    }
    case "shadow":
      return { ...none, trial: { kind: "shadow", of: role.of } };
    case "trial":
      return { ...none, trial: { kind: "evaluation", of: role.task.evaluation.id } };
    case "deployment_check":
      return { ...none, trial: { kind: "deployment_check", of: role.script } };
    case "attempt":
    case "review":
    case "audit":
      return { ...none, batch_id: role.batch.id };
    case "check": {
      const { by } = role;
      if (by.kind === "head") return { ...none, is_gate: true };
      const checked: Role =
        by.kind === "grader" ? { kind: "trial", task: by.task } : { kind: "attempt", batch: by.batch };
      return { ...roleFields(checked), is_gate: true };
    }
  }
}
