import { branchPrefix } from "../../config/commits.js";
import type { Profile } from "../../config/repository.js";
import type { Settings } from "../../config/settings.js";
import { FieldError } from "../../errors.js";
import { tipOf } from "../git/branch.js";
import type { Git } from "../git/git.js";
import type { Source } from "../git/location.js";
import { EVERY_REF, mergeBase } from "../git/merge-base.js";
import type { ObjectCache } from "../git/object-cache.js";
import { type Opened, type RemoteAccess, withRepository } from "../git/repository.js";
import { filesOf, readProfile } from "../recipes/profile.js";
import type { Project } from "../toolchains/toolchain.js";

export interface InspectOptions extends RemoteAccess {
  /** Also inspects the commit at which the ref left this one, or else the default branch. */
  base?: { ref?: string };
  objects?: ObjectCache;
}

export interface Inspection {
  source: Source;
  profile: Profile;
  projects: Project[];
  entries: string[];
  notices: string[];
  base?: Inspection;
  /** Why Sixphase could not make or move its branch there. */
  branchProblem?: string;
}

/** Finds the commit that a run would start at, and reads what it says about itself. Changes nothing. */
export function inspectSource(
  repo: string,
  ref: string,
  allowed: Settings["repos"],
  { base, objects, ...access }: InspectOptions = {},
): Promise<Inspection> {
  return withRepository(repo, ref, allowed, { ...access, alsoFetched: base && EVERY_REF }, async (opened) => {
    const found = await inspect(opened, objects);
    if (!base) return found;
    const commit = await mergeBase(opened.git, opened.at, base.ref);
    return {
      ...found,
      base: await inspect({ ...opened, at: { ...opened.at, ref: commit, commit } }, objects),
    };
  });
}

export async function inspect(opened: Opened, objects?: ObjectCache): Promise<Inspection> {
  const { git: live, at, within } = opened;
  const git = (at.kind === "folder" && objects?.gitIn(at.repo)) || live;
  // A clone that lacked files may have fetched them since.
  await requireWhole(git, at).catch(() => requireWhole(live, at));
  const [tree, files] = await Promise.all([
    git.text(["rev-parse", `${at.commit}^{tree}`]),
    filesOf(git, at.commit),
  ]);
  const entries = topLevelOf([...files.entries.keys()]);
  const { profile, projects } = await readProfile(files, within);
  const branchProblem = await findBranchProblem(live, at);
  const notices =
    (await opened.uncommitted).length > 0
      ? [`${at.repo} has uncommitted changes. Runs start from a commit, and will not see them.`]
      : [];
  return { source: { ...at, tree }, profile, projects, entries, notices, branchProblem };
}

/** A folder ends in a slash. */
export function topLevelOf(paths: readonly string[]): string[] {
  return [...new Set(paths.map((path) => path.replace(/\/.*/s, "/")))];
}

/** A partial clone fetches files as they are needed, which our own git calls never do. */
async function requireWhole(git: Git, { repo, commit }: Opened["at"]): Promise<void> {
  if (!(await git.text(["rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", commit]))) return;
  const short = commit.slice(0, 8);
  throw new FieldError(
    "repo",
    `${repo} is a partial clone that lacks files of commit ${short}. Get them with "git archive ${short} >/dev/null", or use a full clone.`,
  );
}

async function findBranchProblem(git: Git, at: Opened["at"]): Promise<string | undefined> {
  const prefix = branchPrefix(at);
  for (const { index } of prefix.matchAll(/\//g)) {
    const name = prefix.slice(0, index);
    if (await tipOf(git, name))
      return `repo: ${at.repo} has a branch "${name}", so git cannot make "${prefix}<id>". Rename it: git branch -m ${name} NEW`;
  }
  return undefined;
}
