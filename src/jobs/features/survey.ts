// Reads what a batch would work from: the user's branch, and the batch's own if that has work which the other lacks.

import { featuresBranch } from "../../config/commits.js";
import { stating } from "../../config/repository.js";
import { UserError } from "../../errors.js";
import { type Inspection, inspect } from "../../workspace/checkouts/source.js";
import { checkpointOf, isAncestor, tipOf } from "../../workspace/git/branch.js";
import type { Git } from "../../workspace/git/git.js";
import { type Opened, withRepository } from "../../workspace/git/repository.js";
import type { Sides } from "../../workspace/git/three-way.js";
import { originFor, PROFILE_FILES } from "../../workspace/recipes/profile.js";
import type { JobConfig } from "../config.js";
import type { BatchServices } from "./batch.js";
import type { Basis } from "./board.js";
import { FEATURE_LIST, type Feature, readFeatureList } from "./list.js";
import { mergeLists } from "./list-merge.js";
import { mergeBase } from "./merge-base.js";
import { preludeFor } from "./prelude.js";
import { partsOf, textOfSpec } from "./spec-file.js";

export type Surveying = Pick<BatchServices, "settings" | "tokens" | "secrets" | "batches">;

/** What the request adds to the files. */
export interface Stated {
  known_failures?: "accept";
  spec_file?: string;
}

export interface Survey extends Pick<Inspection, "source" | "notices" | "branchProblem"> {
  basis: Basis;
  /** The user's branch and the batch's each have commits that the other lacks. */
  hasDiverged: boolean;
}

export function openRepository<T>(
  { repo, ref }: { repo: string; ref: string },
  { remotes, commits }: Pick<JobConfig["service"], "remotes" | "commits">,
  { settings, tokens }: Pick<BatchServices, "settings" | "tokens">,
  use: (opened: Opened) => Promise<T>,
): Promise<T> {
  // A pattern, unlike a plain name, may match nothing. This one also takes in the branches of what is staged.
  const ours = `refs/heads/${featuresBranch({ commits })}*`;
  return withRepository(
    repo,
    ref,
    settings.repos,
    { remotes, commits, tokens, alsoFetched: [`${ours}:${ours}`] },
    use,
  );
}

/** The commit that work carries on from. */
export async function startOf({ git, at }: Opened): Promise<Pick<Opened["at"], "ref" | "commit">> {
  const tip = await tipOf(git, featuresBranch(at));
  return tip && !(await isAncestor(git, tip, at.commit)) ? { ref: featuresBranch(at), commit: tip } : at;
}

/** Where the two have diverged, the features are those that the list will have once the user's commits are taken in. */
export async function survey(opened: Opened, stated: Stated, services: Surveying): Promise<Survey> {
  const { git, at } = opened;
  const start = await startOf(opened);
  const found = await readAt(opened, start, stated, services);
  if (await isAncestor(git, at.commit, start.commit)) return { ...found, hasDiverged: false };

  const base = await mergeBase(git, start.commit, at.commit);
  const list = await mergeLists(git, await listsOf(git, { base, ours: start.commit, theirs: at.commit }));
  const count = await git.text(["rev-list", "--count", at.commit, "--not", start.commit]);
  const outlook = list
    ? "A batch takes them in first, with any edits to the list."
    : `They cannot be taken in, since both have changed ${FEATURE_LIST}.`;
  return {
    ...found,
    basis: list ? { ...found.basis, features: featuresIn(list, services) } : found.basis,
    notices: [
      ...found.notices,
      `${at.ref} has ${count} ${count === "1" ? "commit" : "commits"} that ${featuresBranch(at)} lacks. ${outlook}`,
    ],
    hasDiverged: true,
  };
}

/** Reads a commit that is the user's own, or that has agents' work on top of it. */
export async function readAt(
  opened: Opened,
  start: Pick<Opened["at"], "ref" | "commit">,
  { known_failures, spec_file: file }: Stated,
  services: Surveying,
): Promise<Omit<Survey, "hasDiverged">> {
  const { git } = opened;
  const { source, notices, branchProblem, entries, ...found } = await inspect({
    ...opened,
    at: { ...opened.at, ...start },
  });
  const origin = await originFor(found.profile, git, await usersCommit(git, start.commit, opened.at.commit));
  const spec = [...new Set(file ? [file, ...found.profile.spec] : found.profile.spec)];
  const profile = { ...stating(found.profile, { known_failures }), origin, spec };
  const list = await fileAt(git, start.commit, FEATURE_LIST);
  const basis: Basis = { profile, entries, features: list ? featuresIn(list, services) : [] };

  const bytes = file && (await fileAt(git, start.commit, file));
  if (file && bytes) {
    const text = textOfSpec({ file, bytes });
    basis.prelude = preludeFor(basis, { file, text }, await services.batches.board(source.repo));
    basis.spec_parts = partsOf(text);
  }
  return { source, basis, notices, branchProblem };
}

export async function listsOf(
  git: Git,
  { base, ours, theirs }: Sides<string>,
): Promise<Partial<Sides<Buffer>>> {
  const read = (commit: string): Promise<Buffer | undefined> => fileAt(git, commit, FEATURE_LIST);
  return { base: base ? await read(base) : undefined, ours: await read(ours), theirs: await read(theirs) };
}

export async function fileAt(git: Git, commit: string, path: string): Promise<Buffer | undefined> {
  const [entry] = await git.list(["ls-tree", "-z", commit, "--", path]);
  const blob = entry?.match(/^\d+ blob (\w+)/)?.[1];
  return blob ? git.bytes(["cat-file", "blob", blob]) : undefined;
}

export function findFeature(features: readonly Feature[], id: string): Feature {
  const feature = features.find((candidate) => candidate.id === id);
  if (!feature)
    throw new UserError(`${FEATURE_LIST} has no feature "${id}".`, 400, {
      inTerminal: '"sixphase features --list" shows the ids.',
    });
  return feature;
}

/** A feature's text is stored, served and put in a pull request. Its id has to stay as the list has it. */
function featuresIn(list: Buffer, { secrets }: Pick<Surveying, "secrets">): Feature[] {
  return readFeatureList(list).map((feature) => ({
    ...feature,
    ...secrets.redactAll({ description: feature.description, details: feature.details }),
  }));
}

/** The last of the user's own commits on the branch. One that they made there counts if it changed sixphase.yaml. */
async function usersCommit(git: Git, branch: string, own: string): Promise<{ commit: string; tree: string }> {
  const byOthers = ["--invert-grep", "--grep=^Sixphase-"];
  const commit =
    (await git.text(["rev-list", "-1", ...byOthers, `${own}..${branch}`, "--", ...PROFILE_FILES])) ||
    (await git.text(["merge-base", branch, own], { accept: [1] })) ||
    (await git.text(["rev-list", "-1", "--max-parents=0", branch]));
  return checkpointOf(git, commit);
}
