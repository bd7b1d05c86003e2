import { findWorkflow, findWorkflowAgain } from "../../config/load.js";
import { canWrite, noWiderThan } from "../../config/narrowing.js";
import type { ThinkingLevel } from "../../config/variants.js";
import type { Workflow } from "../../config/workflows.js";
import { UserError } from "../../errors.js";
import { admitRun } from "../../runs/admission.js";
import { imagesOf } from "../../runs/attachments.js";
import { newRunId } from "../../runs/id.js";
import { pastUntil, withoutFiles } from "../../runs/past.js";
import { levelAfter, pinWorkflow, requireReady, specFor } from "../../runs/pin.js";
import type { Onto } from "../../runs/plan.js";
import {
  BranchBusy,
  markRevision,
  requireNoRevisionUnderWay,
  revisionsOf,
  withBranchLock,
} from "../../runs/revisions.js";
import type { InPull, Revision } from "../../runs/role.js";
import type { Run } from "../../runs/run.js";
import { firstTaskOf, type RunSpec } from "../../runs/spec.js";
import { topLevelOf } from "../../workspace/checkouts/source.js";
import { checkpointOf, describeCommits, isAncestor } from "../../workspace/git/branch.js";
import { hasCommit } from "../../workspace/git/history.js";
import type { Opened } from "../../workspace/git/repository.js";
import type { JobConfig, JobCue } from "../config.js";
import type { BatchServices } from "../features/batch.js";
import { type OpenBranch, withBranch } from "./open-branch.js";
import type { OwnBranch } from "./own-branch.js";
import { survey } from "./survey.js";

export interface RevisionRequest {
  text: string;
  requested_by: string;
  /** Whether to merge the base in. Default: only if the two conflict. */
  update?: boolean;
  thinking_level?: ThinkingLevel;
  max_cost_usd?: number;
  known_failures?: "accept";
  /** What a pull request's orchestration adds: the run's id, its cap, and data to show with the text. */
  id?: string;
  pull?: InPull;
  shown?: { cue: JobCue; output: string }[];
}

export type Revising = Pick<
  BatchServices,
  "store" | "batches" | "settings" | "secrets" | "tools" | "tokens" | "loadConfig"
>;

/** Stores a run that carries a branch's conversation on, from the branch as it now is. */
export async function revise(
  branch: OwnBranch,
  request: RevisionRequest,
  services: Revising,
  idempotencyKey?: string,
): Promise<Run> {
  const { store } = services;
  const start = (): Promise<Run> =>
    withBranchLock(store, branch, async () => {
      const twin = idempotencyKey && (await store.claimed(idempotencyKey));
      if (twin) return twin;
      await requireNoRevisionUnderWay(store, branch);
      const config = await services.loadConfig();
      requireReady(config, services.settings);
      const earlier = await conversationOf(branch, services);
      const spec = await withBranch(branch, config.service, services, (open) =>
        pinRevision(open, earlier, request, config, services),
      );
      await markRevision(store, branch, spec.id);
      return admitRun(store, spec, idempotencyKey);
    });
  if (!branch.isFeatures) return start();

  const board = await services.batches.board(branch.repo);
  return board.withLock(() => {
    const live = board.liveBatch?.id;
    if (live)
      throw new BranchBusy(`The batch ${live} is building ${branch.name}. Wait for it to end, or cancel it.`);
    return start();
  });
}

/** One that never began may hold a task that a guardrail has blocked. */
async function conversationOf(branch: OwnBranch, { store }: Revising): Promise<Run | undefined> {
  const hasBegun = (run: Run | undefined): boolean => Boolean(run?.progress.iteration && run.plan.hasModel);
  // Someone who names a feature's coder wants that conversation, whatever else has been done to the branch.
  if (branch.isFeatures && hasBegun(branch.run)) return branch.run;
  for await (const run of revisionsOf(store, branch)) {
    const { role } = run.spec;
    if (role.kind === "revision" && role.first === branch.first && hasBegun(run)) return run;
  }
  return hasBegun(branch.run) ? branch.run : undefined;
}

async function pinRevision(
  { opened, branch, pull }: OpenBranch,
  earlier: Run | undefined,
  request: RevisionRequest,
  config: JobConfig,
  services: Revising,
): Promise<RunSpec> {
  const { store, secrets, tools } = services;
  const { git, at } = opened;
  const { id = newRunId(), thinking_level, known_failures = branch.known_failures } = request;
  const pinned = await pinWorkflow(
    workflowFor(branch, earlier, request, config),
    config,
    services,
    request.requested_by,
  );
  const { cues } = pinned.prompts;
  const resumed = earlier && (await canResume(opened, earlier)) ? earlier : undefined;
  const update = resumed?.progress.branch?.is_merge || request.update;
  const { profile, marked, parted, graded_from, merges, notice } = await survey(
    opened,
    { ...branch, known_failures },
    { update, earlier },
    services,
  );

  const seen = earlier?.progress.finished?.commit ?? earlier?.progress.branch?.tip.commit ?? "";
  const since = !branch.isFeatures || earlier?.plan.onto ? seen : "";
  const known = since && (await hasCommit(git, since)) ? since : parted;
  const commits = known && (await describeCommits(git, at.commit, known));
  const notes: Onto["notes"] = [
    ...(earlier ? [] : [{ text: cues.revision_fresh }]),
    ...(earlier && hasUnpushedWork(earlier)
      ? [{ text: resumed ? cues.revision_resumed : cues.revision_dropped }]
      : []),
    ...(commits ? [{ text: cues.revision_commits, output: commits }] : []),
    ...(merges ? [{ text: cues.revision_merged }] : []),
    ...(request.shown ?? []).map(({ cue, output }) => ({ text: cues[cue], output })),
  ];
  const task = secrets.redact(request.text);
  const { first, base, clone, frozen, isNarrowed, require } = branch;
  const role: Revision = {
    kind: "revision",
    first,
    after: earlier && { of: earlier.id, iteration: earlier.progress.iteration, message: task },
    onto: {
      branch: branch.name,
      tip: at.commit,
      graded_from,
      merges,
      least: marked && (merges ? "verified" : (require ?? "verified")),
      pull_request: pull && { id: pull.id, url: pull.url },
      summary: marked
        ? undefined
        : earlier?.plan.onto
          ? earlier.plan.onto.summary
          : earlier?.progress.finished?.reasoning_summary,
      notes: secrets.redactAll(notes),
    },
    base,
    clone,
    marked,
    pull: request.pull,
    frozen,
    isNarrowed,
  };

  // The checkpoints of unfinished work rest on the commit that it started at.
  const source = { ...at, ...(await checkpointOf(git, resumed?.spec.source.commit ?? at.commit)) };
  const entries = topLevelOf(await git.list(["ls-tree", "-r", "-z", "--name-only", at.commit]));
  const level = levelAfter(earlier?.spec, thinking_level);
  const notices = [
    ...config.warnings,
    ...(notice ? [notice] : []),
    ...(task === request.text ? [] : ["The text held a secret, which has been redacted."]),
    ...(clone ? [`The revision goes to ${branch.name} on origin. Pull it to have it in ${clone}.`] : []),
  ];
  const spec = {
    ...specFor(pinned, { id, role, task, source, profile, level, entries, notices }, tools),
    proof: { require },
  };
  if (!earlier) return spec;

  const { opening, attachments } = earlier.spec;
  // If the run is turned away, pruning removes the copy.
  await store.copyPast(earlier, id, (all) => {
    const past = pastUntil(all, earlier.progress.iteration, earlier.spec);
    return resumed ? past : withoutFiles(past);
  });
  await store.copyImages(earlier.id, id, imagesOf(attachments));
  return { ...spec, opening, first_task: firstTaskOf(earlier.spec), attachments };
}

/** The config is today's: a permission that the operator has since taken away does not come back. */
function workflowFor(
  branch: OwnBranch,
  earlier: Run | undefined,
  { max_cost_usd }: RevisionRequest,
  config: JobConfig,
): Workflow {
  const configured =
    earlier?.spec.workflow.name === branch.workflow
      ? findWorkflowAgain(config, earlier.spec.workflow)
      : findWorkflow(config, branch.workflow);
  const workflow = branch.isNarrowed && earlier ? noWiderThan(earlier.spec.workflow, configured) : configured;
  if (!canWrite(workflow))
    throw new UserError(
      `The workflow "${workflow.name}" can no longer write, so it can revise nothing.`,
      409,
    );
  return {
    ...workflow,
    mode: "loop",
    max_iterations: (earlier?.progress.iteration ?? 0) + configured.max_iterations,
    max_cost_usd: max_cost_usd ?? configured.max_cost_usd,
  };
}

function hasUnpushedWork({ plan, progress }: Run): boolean {
  return Boolean(plan.onto) && !progress.finished?.commit && !progress.isUnchanged;
}

/** Work that failed has been paid for, and is carried on. Work that someone cancelled is not wanted. */
async function canResume({ git, at }: Opened, earlier: Run): Promise<boolean> {
  const { commit } = earlier.spec.source;
  if (!hasUnpushedWork(earlier) || earlier.progress.finished?.status !== "failed") return false;
  return (await hasCommit(git, commit)) && isAncestor(git, commit, at.commit);
}
