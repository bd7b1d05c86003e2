// Reads a branch as it now is: what to work from, what to grade against, and what to merge.

import { isDeepStrictEqual } from "node:util";
import { type Profile, stating } from "../../config/repository.js";
import { FieldError, UserError } from "../../errors.js";
import { originOf } from "../../runs/owner.js";
import type { Onto } from "../../runs/plan.js";
import { atMost } from "../../runs/proof.js";
import type { Marked } from "../../runs/role.js";
import type { Run } from "../../runs/run.js";
import { inspect } from "../../workspace/checkouts/source.js";
import { checkpointOf, isAncestor, tipOf } from "../../workspace/git/branch.js";
import { isLockfile } from "../../workspace/git/generated.js";
import { Git } from "../../workspace/git/git.js";
import { hasCommit } from "../../workspace/git/history.js";
import { defaultBranches } from "../../workspace/git/merge-base.js";
import type { Opened } from "../../workspace/git/repository.js";
import { mergeTrees } from "../../workspace/git/three-way.js";
import { FEATURE_LIST } from "../features/list.js";
import { mergeLists } from "../features/list-merge.js";
import { mergeBase } from "../features/merge-base.js";
import { listsOf, readAt, type Surveying } from "../features/survey.js";
import type { OwnBranch } from "./own-branch.js";

export interface Survey extends Pick<Onto, "graded_from" | "merges"> {
  profile: Profile;
  marked?: Marked[];
  /** Where the branch left its base. Empty if they share nothing. */
  parted: string;
  /** Why a base that conflicts has not been merged. */
  notice?: string;
}

interface Wishes {
  /** Undefined merges the base only if the two conflict. */
  update: boolean | undefined;
  /** The run that last worked on the branch. */
  earlier: Run | undefined;
}

export async function survey(
  opened: Opened,
  branch: OwnBranch,
  { update, earlier }: Wishes,
  services: Surveying,
): Promise<Survey> {
  const { git, at } = opened;
  await requirePushed(opened, branch);
  const baseTip = await tipOfBase(git, branch);
  if (baseTip && (await isAncestor(git, at.commit, baseTip)))
    throw new UserError(
      `${branch.name} has been merged into ${nameOfBase(branch)}. Start a new run for more.`,
      409,
    );
  if (update && !baseTip)
    throw new FieldError(
      "update",
      `${at.repo} has no branch ${branch.base ?? "main"} to bring ${branch.name} up to date with.`,
    );
  // A guess at the base is good enough to be asked for, but not to be merged unasked.
  const wish = branch.base === undefined && at.kind === "folder" ? Boolean(update) : update;
  return branch.isFeatures
    ? surveyFeatures(opened, branch, baseTip, wish, services)
    : surveyWork(opened, branch, baseTip, wish, earlier);
}

/** The checks and the setup are those of the base, since an agent has written what is on the branch. */
async function surveyWork(
  opened: Opened,
  branch: OwnBranch,
  baseTip: string,
  update: boolean | undefined,
  earlier: Run | undefined,
): Promise<Survey> {
  const { git, at } = opened;
  const before = earlier && (earlier.plan.gradedFrom ?? originOf(earlier)).commit;
  const known = before && (await hasCommit(git, before)) ? before : "";
  const partedFrom = async (...bases: string[]): Promise<string> =>
    bases.some(Boolean) ? git.text(["merge-base", at.commit, ...bases.filter(Boolean)], { accept: [1] }) : "";
  // A merge from any later commit would take what lies between for something that the base has deleted.
  const from = await partedFrom(baseTip);
  const parted = (branch.base && from) || (await partedFrom(baseTip, known));
  if (!parted) throw new UserError(`${branch.name} has no commit in common with ${nameOfBase(branch)}.`, 409);

  const { merges, notice } = await planMerge(opened, branch, { baseTip, from }, update);
  const graded_from = await checkpointOf(git, merges?.commit ?? parted);
  const profileAt = async (commit: string): Promise<Profile> =>
    (await inspect({ ...opened, at: { ...at, commit } })).profile;
  const { checks } = earlier?.spec.profile ?? {};
  const wereStated = checks && (!known || !isDeepStrictEqual(checks, (await profileAt(known)).checks));
  const profile = stating(await profileAt(graded_from.commit), {
    checks: wereStated ? checks : undefined,
    known_failures: branch.known_failures,
  });
  return { profile: { ...profile, origin: graded_from }, graded_from, merges, parted, notice };
}

/** Every commit of a batch's has passed a gate, so the branch's own checks hold, and only the revision is graded. */
async function surveyFeatures(
  opened: Opened,
  branch: OwnBranch,
  baseTip: string,
  update: boolean | undefined,
  services: Surveying,
): Promise<Survey> {
  const { git, at } = opened;
  const parted = baseTip && (await mergeBase(git, at.commit, baseTip));
  const users = {
    ...opened,
    at: { ...at, commit: baseTip || (await git.text(["rev-list", "-1", "--max-parents=0", at.commit])) },
  };
  const { basis } = await readAt(users, at, { known_failures: branch.known_failures }, services);
  const marked = basis.features.flatMap(({ id, passes }) => (passes ? { id, was_gated: true } : []));
  const list = parted
    ? await mergeLists(git, await listsOf(git, { base: parted, ours: at.commit, theirs: baseTip }))
    : undefined;
  const files = list && { [FEATURE_LIST]: String(list) };
  return {
    profile: basis.profile,
    marked,
    parted,
    ...(await planMerge(opened, branch, { baseTip, from: parted, files }, update)),
  };
}

/** `files` have been merged already. */
async function planMerge(
  { git, at }: Opened,
  branch: OwnBranch,
  { baseTip, from, files }: { baseTip: string; from: string; files?: Record<string, string> },
  update: boolean | undefined,
): Promise<Pick<Survey, "merges" | "notice">> {
  const name = nameOfBase(branch);
  if (update && !from)
    throw new FieldError("update", `${branch.name} has no commit in common with ${name}.`, 409);
  if (update === false || !from || (await isAncestor(git, baseTip, at.commit))) return {};
  const merge = await mergeTrees(git, { base: from, ours: baseTip, theirs: at.commit });
  if (!update && merge.conflicts.length === 0) return {};

  const isFrozen = (path: string): boolean =>
    Boolean(branch.frozen?.files.includes(path.toLowerCase())) && !files?.[path];
  const beyond = [
    ...new Set([
      ...merge.conflicts.filter(isFrozen),
      ...merge.overwritten.filter((path) => !isLockfile(path)),
    ]),
  ];
  if (beyond.length === 0) return { merges: { name, commit: baseTip, from, files } };
  const why = `Both branches have changed ${atMost(10, beyond).join(", ")}, which no agent can merge. Merge ${name} into ${branch.name} yourself.`;
  if (update) throw new FieldError("update", `${why}`, 409);
  return { notice: why };
}

/** Empty if the base is gone. */
async function tipOfBase(git: Git, { base }: OwnBranch): Promise<string> {
  if (base) return tipOf(git, base);
  const [ref] = await defaultBranches(git);
  return ref ? git.text(["rev-parse", ref]) : "";
}

function nameOfBase({ base }: OwnBranch): string {
  return base ?? "the default branch";
}

async function requirePushed({ git, at }: Opened, { clone, name }: OwnBranch): Promise<void> {
  const local = clone && (await tipOf(new Git(clone), name).catch(() => ""));
  if (!local || ((await hasCommit(git, local)) && (await isAncestor(git, local, at.commit)))) return;
  throw new UserError(
    `${name} in ${clone} has commits that origin lacks. Push them first, so that the revision has them.`,
    409,
  );
}
