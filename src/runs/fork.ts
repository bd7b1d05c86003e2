import { tmpdir } from "node:os";
import { type Config, findWorkflowAgain } from "../config/load.js";
import { noWiderThan } from "../config/narrowing.js";
import { findRemote } from "../config/remotes.js";
import type { Settings } from "../config/settings.js";
import type { ThinkingLevel } from "../config/variants.js";
import { FieldError, UserError } from "../errors.js";
import { readCommitStyle } from "../workspace/git/authorship.js";
import { Git } from "../workspace/git/git.js";
import { locate, type Source } from "../workspace/git/location.js";
import type { Tokens } from "../workspace/git/tokens.js";
import { admitRun } from "./admission.js";
import { imagesOf } from "./attachments.js";
import { stateOfBranch } from "./branch-state.js";
import { newRunId } from "./id.js";
import { hasRepository } from "./no-repository.js";
import { originOf } from "./owner.js";
import { pastUntil } from "./past.js";
import { levelAfter, type Pinning, pinWorkflow, requireReady, specFor } from "./pin.js";
import type { KeptByForks, Role } from "./role.js";
import type { Run } from "./run.js";
import { firstTaskOf, type RunSpec } from "./spec.js";
import type { RunStore } from "./store.js";

export interface ForkRequest {
  iteration?: number;
  message?: string;
  thinking_level?: ThinkingLevel;
  max_cost_usd?: number;
  requested_by: string;
}

export type Forking = Pinning & { store: RunStore; tokens: Tokens };

/** Stores a new run that has another's conversation and files as they were at the end of an iteration. */
export async function forkRun(
  parent: Run,
  request: ForkRequest,
  services: Forking,
  idempotencyKey?: string,
): Promise<Run> {
  const { store } = services;
  const { iteration = parent.progress.iteration } = request;
  if (parent.plan.cannotFork) throw new UserError(`Run ${parent.id} ${parent.plan.cannotFork}.`, 409);
  if (iteration > parent.progress.iteration)
    throw new FieldError(
      "iteration",
      `run ${parent.id} has no iteration ${iteration}. Choose from 0 to ${parent.progress.iteration}.`,
    );
  const { start, onto } = parent.plan;
  if (onto && start.from === "conversation" && iteration < start.iteration)
    throw new FieldError(
      "iteration",
      `run ${parent.id} took up its branch after iteration ${start.iteration}. For an earlier one, fork run ${start.runId}.`,
    );

  const { message } = request;
  const role: Role = {
    kind: "fork",
    of: parent.id,
    iteration,
    message: message && services.secrets.redact(message),
    graded_from: parent.plan.gradedFrom,
    ...keptFrom(parent),
  };
  const spec = await carryOn(parent, role, request, services);
  const notices = await describeStart(parent, spec.source, services);
  return admitRun(store, { ...spec, notices }, idempotencyKey);
}

/** The limits of a run that hold for any that carries on from it. */
export function keptFrom({ plan: { frozen, judges, isGenerated, isNarrowed } }: Run): KeptByForks {
  return { frozen, judges, isGenerated, isNarrowed };
}

/**
 * Pins a run that carries on from another, and copies the past for it. If it is turned away, pruning removes the copy.
 * The config is today's: a permission that the operator has since taken away does not come back.
 */
export async function carryOn(
  run: Run,
  role: Extract<Role, { kind: "fork" | "turn" }>,
  { thinking_level, max_cost_usd, requested_by }: Omit<ForkRequest, "iteration" | "message">,
  services: Forking,
): Promise<RunSpec> {
  const { settings, store, tools } = services;
  const { spec: parent } = run;
  const config = await services.loadConfig();
  const configured = findWorkflowAgain(config, parent.workflow);
  const source = hasRepository(parent) ? await sourceToday(parent.source, config, settings) : parent.source;
  requireReady(config, settings);

  const workflow = {
    ...(role.isNarrowed ? noWiderThan(parent.workflow, configured) : configured),
    mode: "loop" as const,
    thought_mode: parent.workflow.thought_mode,
    max_iterations: role.iteration + configured.max_iterations,
    max_cost_usd: max_cost_usd ?? configured.max_cost_usd,
  };
  const { task, profile, opening, attachments, from_runs } = parent;
  const id = newRunId();
  const level = levelAfter(parent, thinking_level);
  const pinned = await pinWorkflow(workflow, config, services, requested_by, {
    hasRepository: hasRepository(parent),
  });
  await store.copyPast(run, id, (entries) => pastUntil(entries, role.iteration, parent));
  await store.copyImages(run.id, id, imagesOf(attachments));
  return {
    ...specFor(pinned, { id, role, task, source, profile, level, entries: [], from_runs }, tools),
    opening,
    first_task: firstTaskOf(parent),
    attachments,
    proof: { require: parent.proof?.require },
  };
}

async function sourceToday(source: Source, { service }: Config, settings: Settings): Promise<Source> {
  const { repo, kind } = await locate(source.repo, settings.repos);
  return {
    ...source,
    remote: kind === "url" ? findRemote(service.remotes, repo) : undefined,
    // Going further than the clone was asked of that run alone.
    upstream: undefined,
    commits: await readCommitStyle(new Git(kind === "folder" ? repo : tmpdir()), service.commits),
  };
}

/** What a person would not expect the fork's branch to lack, or to have. */
async function describeStart(parent: Run, source: Source, { tokens }: Forking): Promise<string[]> {
  const { id, spec, plan, progress } = parent;
  const hasMoved = (await stateOfBranch(parent, source, tokens)) === "moved";
  const hasUngraded = !plan.gradedFrom && !plan.judges && originOf(parent).commit !== spec.source.commit;
  return [
    hasMoved &&
      `${progress.finished?.branch} has moved since run ${id}, and this fork does not have its new commits. To build on those, revise that run.`,
    hasUngraded &&
      `Run ${id} started from a feature batch's work, so this fork's branch has that too. Its proof and its diff leave that work out.`,
  ].filter((notice) => notice !== false);
}
