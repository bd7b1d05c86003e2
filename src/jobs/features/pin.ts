// Settles everything about a batch that can be wrong before it starts, so that bad input costs nothing.

import { featuresBranch } from "../../config/commits.js";
import { findWorkflow } from "../../config/load.js";
import { narrow } from "../../config/narrowing.js";
import type { Workflow } from "../../config/workflows.js";
import { FieldError, UserError } from "../../errors.js";
import { type PinnedWorkflow, pinWorkflow, productOf, requireReady, runsChecks } from "../../runs/pin.js";
import type { Requirement } from "../../runs/proof.js";
import { requireNotCheckedOut } from "../../workspace/git/branch.js";
import type { Opened } from "../../workspace/git/repository.js";
import { type Delivery, upstreamOf } from "../../workspace/git/upstream.js";
import { type JobConfig, type JobCue, requireNoPlanReview } from "../config.js";
import { newBatchId } from "../ids.js";
import type { BatchServices, BatchSpec } from "./batch.js";
import type { Basis } from "./board.js";
import { FEATURE_LIST } from "./list.js";
import { mergeBase } from "./merge-base.js";
import { canCheck } from "./prelude.js";
import { commitSpec, placeOfSpec, textOfSpec, withNoCommits } from "./spec-file.js";
import { fileAt, findFeature, openRepository, type Surveying, startOf, survey } from "./survey.js";

export interface BatchRequest extends Delivery {
  requested_by?: string;
  repo: string;
  ref?: string;
  only?: string[];
  /** The path of a spec in the repository, and its content in base64 if that may not be committed. */
  spec?: string;
  spec_data?: string;
  workflow?: string;
  unattended?: boolean;
  max_cost_usd?: number;
  /** Gives each feature that has used up its attempts one more. */
  retry?: boolean;
  known_failures?: "accept";
  require?: Requirement;
}

export interface Pinned {
  spec: BatchSpec;
  hasDiverged: boolean;
}

type Services = Surveying & Pick<BatchServices, "loadConfig">;
type Agent = PinnedWorkflow<JobCue>;

const WITH_A_SPEC = "For example: sixphase features --spec SPEC.md";

/** Changes nothing, but for committing a spec that came with the request. */
export async function pinBatch(request: BatchRequest, services: Services): Promise<Pinned> {
  const config = await services.loadConfig();
  const { known_failures } = request;
  if (request.spec_data !== undefined && !request.spec)
    throw new FieldError("spec_data", "name the file with spec.");
  const { features } = config.service;
  // A request can be stricter than the operator, and never laxer.
  const require = features.require === "proven" ? "proven" : (request.require ?? features.require);
  const limits = { ...features, require, max_cost_usd: request.max_cost_usd ?? features.max_cost_usd };
  const { coder, critic, readers } = await pinAgents(request, config, services);
  if (request.spec) requireReady(config, services.settings);

  const root = request.ref ? undefined : await rootOfNewRepository(request, config.service, services);
  const ref = request.ref ?? root ?? "HEAD";
  return openRepository({ repo: request.repo, ref }, config.service, services, async (opened) => {
    await requireBranchCanMove(opened);
    const upstream = await upstreamOf(opened.at, request, config.service.remotes, services);
    const placed =
      request.spec === undefined ? undefined : await placeSpec(opened, request.spec, request, services);
    if (placed && root) placed.is_uncommitted = true;
    // A spec that came with the request is seen, committed or not.
    const isUnseen = (path: string): boolean => !request.spec_data || path !== placed?.file;
    const uncommitted = opened.uncommitted.then((paths) => paths.filter(isUnseen));
    const found = await survey(
      { ...opened, uncommitted },
      { known_failures, spec_file: placed?.file },
      services,
    );
    const { source, basis, hasDiverged } = found;
    for (const id of request.only ?? []) findFeature(basis.features, id);
    if (found.branchProblem) throw new UserError(found.branchProblem);
    const problem = hasDiverged ? undefined : whyUnworkable(basis, source, require);
    if (problem) throw problem;
    requireReady(config, services.settings);

    const spec: BatchSpec = {
      id: newBatchId(),
      created_at: new Date().toISOString(),
      source: { ...source, upstream },
      follows: root ? await opened.git.text(["symbolic-ref", "HEAD"]) : await nameOf(opened),
      began_unborn: root ? true : undefined,
      ...basis,
      only: request.only && [...new Set(request.only)].sort(),
      known_failures,
      is_unattended: request.unattended || undefined,
      limits,
      coder,
      critic,
      from_spec: placed && readers && { ...placed, ...readers },
      notices: [
        ...config.warnings,
        ...found.notices,
        ...(placed?.is_uncommitted
          ? [
              `${placed.file} was not committed as you gave it, so Sixphase has committed it on ${featuresBranch(source)}.`,
            ]
          : []),
        ...unpricedModels([coder, critic, ...Object.values(readers ?? {})]),
      ],
    };
    return { spec, hasDiverged };
  });
}

export function whyUnworkable(
  basis: Basis,
  { repo, ref }: Opened["at"],
  require?: Requirement,
): UserError | undefined {
  if (basis.prelude) return undefined;
  if (!basis.entries.includes(FEATURE_LIST))
    return new UserError(
      `${repo} has no ${FEATURE_LIST} at the root of ${ref}. Commit one, or give a spec to have it planned.`,
      400,
      { inTerminal: WITH_A_SPEC },
    );
  if (require === "proven" && basis.profile.checks.length === 0)
    return new UserError(
      'Only checks can prove a feature, and e2e is not one. Set "checks" in sixphase.yaml, and commit it.',
    );
  return canCheck(basis)
    ? undefined
    : new UserError(
        'Nothing could show that a feature works. Set "checks" or "e2e" in sixphase.yaml and commit it, or give a spec to have them laid.',
        400,
        { inTerminal: WITH_A_SPEC },
      );
}

/** Where the user has no commit, the one that holds the spec stands for their branch. */
export async function rootOfNewRepository(
  { repo, spec, spec_data }: BatchRequest,
  { commits }: JobConfig["service"],
  { settings, secrets }: Pick<Services, "settings" | "secrets">,
): Promise<string | undefined> {
  const empty = await withNoCommits(repo, settings.repos, commits);
  if (!empty || empty.root || !spec || !spec_data) return empty?.root || undefined;
  const bytes = Buffer.from(spec_data, "base64");
  return commitSpec(empty, { file: placeOfSpec(spec, empty.within, true), bytes }, undefined, secrets);
}

async function pinAgents(
  { workflow, spec, unattended, requested_by }: BatchRequest,
  config: JobConfig,
  services: Services,
): Promise<{ coder: Agent; critic: Agent; readers?: { planner: Agent; auditor: Agent } }> {
  const pin = (one: Workflow): Promise<Agent> => pinWorkflow(one, config, services, requested_by);
  const writing = (name: string): Workflow => {
    const found = findWorkflow(config, name);
    if (unattended) requireNoPlanReview(found);
    return found;
  };
  const reading = (name: string): Workflow =>
    narrow(findWorkflow(config, name), { fs_write: false, shell_exec: false });

  const builder = writing(workflow ?? config.service.features.workflow);
  if (!runsChecks(builder))
    throw new FieldError(
      "workflow",
      `"${builder.name}" cannot build features, since it ${productOf(builder) ? "makes something else" : "cannot write"}.`,
    );
  const agents = { coder: await pin(builder), critic: await pin(reading("critic")) };
  if (spec === undefined) return agents;
  return {
    ...agents,
    readers: { planner: await pin(writing("planner")), auditor: await pin(reading("spec-auditor")) },
  };
}

async function requireBranchCanMove(opened: Opened): Promise<void> {
  if (opened.at.kind === "url" && !opened.at.remote?.publish)
    throw new UserError(
      `${featuresBranch(opened.at)} would have nowhere to go. Turn publishing on for this URL under "remotes" in service.yaml, or use a local clone.`,
    );
  await requireNotCheckedOut(opened, featuresBranch(opened.at));
}

/** Sees to it that the branch will have the spec as it was given. */
async function placeSpec(
  opened: Opened,
  given: string,
  { spec_data }: BatchRequest,
  { secrets, batches }: Services,
): Promise<{ file: string; is_uncommitted: boolean }> {
  const { git, at, within } = opened;
  const bytes = spec_data === undefined ? undefined : Buffer.from(spec_data, "base64");
  const file = placeOfSpec(given, within, bytes !== undefined);
  const start = await startOf(opened);
  const [own, carried] = [await fileAt(git, at.commit, file), await fileAt(git, start.commit, file)];
  if (!bytes && !own && !carried)
    throw new FieldError("spec", `${at.repo} has no file ${file} in ${at.ref}.`);
  const text = bytes && textOfSpec({ file, bytes });
  const isAsGiven = (version?: Buffer): boolean =>
    String(version)
      .replace(/^\uFEFF/, "")
      .replaceAll("\r\n", "\n") === text;
  if (!bytes) return { file, is_uncommitted: false };

  // What the user has committed reaches the branch with their commits, unless it has an edit from an earlier batch.
  const committed = isAsGiven(own) ? own : undefined;
  const base = await mergeBase(git, start.commit, at.commit);
  const isOnItsWay = committed && base && String(await fileAt(git, base, file)) === String(carried);
  if (!isAsGiven(carried) && !isOnItsWay) {
    const live = (await batches.board(at.repo)).liveBatch;
    if (live) throw underWay(live.id);
    await commitSpec(opened, { file, bytes: committed ?? bytes }, start.commit, secrets);
  }
  return { file, is_uncommitted: !committed };
}

export function underWay(id: string): UserError {
  return new UserError(
    "A batch with other options is under way for this repository. It has to end, or be cancelled, first.",
    409,
    { inTerminal: `Carry it on with "sixphase resume ${id}", or end it with "sixphase cancel ${id}".` },
  );
}

/** The user may switch branches while the batch runs, so HEAD will not do. */
async function nameOf({ git, at }: Opened): Promise<string> {
  if (at.kind === "url") return at.branch ?? at.ref;
  const name = await git.text(["rev-parse", "--symbolic-full-name", at.ref]);
  return name.startsWith("refs/") ? name : at.commit;
}

function unpricedModels(workflows: readonly PinnedWorkflow[]): string[] {
  const unpriced = workflows.flatMap(({ models }) => Object.values(models)).filter(({ price }) => !price);
  return [...new Set(unpriced.map(({ id }) => id))].map(
    (id) =>
      `"${id}" has no price in models.yaml, so this batch's cap counts its calls as if it were the dearest model. Give it a price, which may be 0.`,
  );
}
