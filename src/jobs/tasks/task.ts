import { findWorkflow } from "../../config/load.js";
import { canWrite } from "../../config/narrowing.js";
import { type Profile, stating } from "../../config/repository.js";
import { effortOf, type ThinkingLevel, type Variant } from "../../config/variants.js";
import type { Workflow } from "../../config/workflows.js";
import { FieldError, UserError } from "../../errors.js";
import { newRunId } from "../../runs/id.js";
import { tagged } from "../../runs/markup.js";
import { privateStart } from "../../runs/no-repository.js";
import {
  type Assignment,
  type Pinning,
  pinWorkflow,
  requireReady,
  runsChecks,
  specFor,
} from "../../runs/pin.js";
import type { Requirement } from "../../runs/proof.js";
import type { ForIssue } from "../../runs/role.js";
import type { RunSpec } from "../../runs/spec.js";
import type { RunStore } from "../../runs/store.js";
import { type Accepted, acceptAttachments, type Upload } from "../../runs/uploads.js";
import type { Inspection } from "../../workspace/checkouts/source.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import type { Tokens } from "../../workspace/git/tokens.js";
import { type Delivery, upstreamOf } from "../../workspace/git/upstream.js";
import { type JobConfig, requireNoPlanReview } from "../config.js";
import { resultsOf } from "./chain.js";
import { pinExperiment } from "./experiment.js";
import type { Flags } from "./flags.js";

export interface RunRequest extends Delivery {
  task: string;
  /** Without one, the run has only its attachments. */
  repo?: string;
  ref?: string;
  workflow?: string;
  thinking_level?: ThinkingLevel;
  variant?: Variant;
  checks?: string[];
  max_cost_usd?: number;
  attachments?: Upload[];
  from_runs?: string[];
  known_failures?: "accept";
  require?: Requirement;
  unattended?: boolean;
  requested_by: string;
  /** Only for a run that an issue has asked for. */
  issue?: ForIssue;
}

export interface TaskServices extends Pinning {
  loadConfig(): Promise<JobConfig>;
  store: RunStore;
  workspaces: Pick<Workspaces, "inspect">;
  tokens: Tokens;
  flags: Flags;
}

type Start = Pick<Inspection, "source" | "profile" | "entries" | "notices"> & { bundle?: Buffer };

/** Settles everything about a run that can be wrong before it starts, so that bad input costs nothing. */
export async function pinTask(
  request: RunRequest,
  services: TaskServices,
  id: string = newRunId(),
): Promise<RunSpec> {
  const { settings, secrets, store, tools } = services;
  if (request.variant && request.thinking_level)
    throw new FieldError("variant", "it sets the level, so leave thinking_level out.");
  const config = await services.loadConfig();
  const configured = findWorkflow(config, request.workflow ?? "coder");
  const workflow = {
    ...configured,
    ...(request.variant && effortOf(request.variant)),
    max_cost_usd: request.max_cost_usd ?? configured.max_cost_usd,
  };
  if (request.unattended) requireNoPlanReview(workflow);
  const { repo, from_runs } = request;
  const uploads = [...(request.attachments ?? []), ...(await resultsOf(from_runs ?? [], store))];
  const attached = acceptAttachments(uploads, workflow.context_budget, secrets);
  const place = { hasRepository: repo !== undefined };
  const pinned = {
    ...(await pinWorkflow(workflow, config, services, request.requested_by, place)),
    proof: { require: request.require },
  };
  const start =
    repo === undefined
      ? startAlone(request, attached)
      : await startIn(repo, request, workflow, config, services);
  requireReady(config, settings);

  const { source, entries } = start;
  const task = secrets.redact(request.task);
  const profile = stating(start.profile, { checks: request.checks, known_failures: request.known_failures });
  if (request.require) requireAttainable(request.require, workflow, profile);
  const notices = [...config.warnings, ...start.notices, ...attached.notices];
  if (task !== request.task) notices.push("The task held a secret, which has been redacted.");
  if (place.hasRepository && runsChecks(workflow) && profile.checks.length === 0) {
    notices.push(
      "No checks were found, so the result cannot be verified. Name them in sixphase.yaml, or as you start the run.",
    );
  }
  if (canWrite(workflow) && source.kind === "url" && !source.remote?.publish) {
    notices.push(
      "Publishing is off for this URL, so nothing will be pushed. The change will be in the run's diff.",
    );
  }
  const assignment: Assignment = {
    id,
    role: { kind: "task", issue: request.issue, ...(request.unattended && { is_unattended: true }) },
    material: request.unattended ? [tagged("sixphase", pinned.prompts.cues.unattended)] : [],
    task,
    source,
    profile,
    entries,
    notices,
    attachments: attached.attachments,
    from_runs,
  };
  await store.saveInputs(id, attached.images, start);
  // A run that asks for its own level is no part of the workflow's experiment.
  const asked = request.thinking_level ?? (request.variant && workflow.thinking_level);
  if (asked) return specFor(pinned, { ...assignment, level: { value: asked, source: "request" } }, tools);
  return pinExperiment(
    workflow,
    (variant) => specFor({ ...pinned, workflow: variant }, assignment, tools),
    config,
    services,
  );
}

async function startIn(
  repo: string,
  request: RunRequest,
  workflow: Workflow,
  config: JobConfig,
  services: TaskServices,
): Promise<Start> {
  const found = await services.workspaces.inspect(repo, request.ref ?? "HEAD", config.service);
  if (canWrite(workflow) && found.branchProblem) throw new UserError(found.branchProblem);
  const upstream = await upstreamOf(found.source, request, config.service.remotes, services);
  return { ...found, source: { ...found.source, upstream } };
}

function startAlone(request: RunRequest, attached: Accepted): Start {
  const misplaced = (["ref", "push", "pull_request"] as const).find((option) => request[option]);
  if (misplaced) throw new UserError(`${misplaced}: it needs a repository. Give "repo", or leave this out.`);
  return { ...privateStart(attached.attachments, attached.images), notices: [] };
}

function requireAttainable(grade: Requirement, workflow: Workflow, { checks }: Profile): void {
  if (runsChecks(workflow) && checks.length > 0) return;
  if (grade === "verified" && workflow.answer_check === "validator") return;
  const why = runsChecks(workflow)
    ? "No checks were found. Name them in sixphase.yaml, or as you start the run."
    : `The workflow "${workflow.name}" runs no checks.`;
  throw new FieldError("require", `nothing could be ${grade}. ${why}`);
}
