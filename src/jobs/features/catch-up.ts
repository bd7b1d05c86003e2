// Keeps a batch's basis in step with the files: after its plan and its foundation, and when the user's branch moves.

import { featuresBranch } from "../../config/commits.js";
import { UserError } from "../../errors.js";
import { atMost } from "../../runs/proof.js";
import { makeCommit, mergeMessage } from "../../workspace/git/authorship.js";
import { isAncestor, replaceBranch, shortName, tipOf } from "../../workspace/git/branch.js";
import type { Checkpoint } from "../../workspace/git/owner.js";
import type { Opened } from "../../workspace/git/repository.js";
import { mergeTrees, withFiles } from "../../workspace/git/three-way.js";
import { type Batch, repoAsGiven, stagingBranch } from "./batch.js";
import type { BoardChange } from "./board.js";
import { FEATURE_LIST, type Feature } from "./list.js";
import { mergeLists } from "./list-merge.js";
import { mergeBase } from "./merge-base.js";
import { whyUnworkable } from "./pin.js";
import { foundationFor } from "./prelude.js";
import { listsOf, openRepository, readAt, type Surveying } from "./survey.js";

type Reading = { tip: Checkpoint; basis: NonNullable<BoardChange["basis"]> };

/** What the batch works from once the plan or the foundation has landed as this commit. */
export async function basisAt(
  services: Surveying,
  batch: Batch,
  { commit }: Checkpoint,
  landed: Feature,
): Promise<Reading["basis"]> {
  const { profile, source, limits, from_spec } = batch.spec;
  const read = (opened: Opened): Promise<Reading> =>
    readFor(
      services,
      batch,
      { ...opened, at: { ...opened.at, commit: profile.origin?.commit ?? commit } },
      commit,
    );
  const found = (await openAt(services, batch, commit, read)).basis;
  const basis = {
    ...found,
    prelude: landed.prepares === "list" ? foundationFor(found, from_spec?.file ?? "") : undefined,
  };
  const problem = whyUnworkable(basis, source, limits.require);
  if (problem) throw problem;
  return basis;
}

/** Takes in the commits that the user's branch has gained, or halts the batch. A merge is staged, for a sweep to check. */
export async function catchUp(services: Surveying, batch: Batch): Promise<void> {
  const { follows = "", began_unborn } = batch.spec;
  const { tip } = batch.state;
  const takeIn = async (opened: Opened): Promise<void> => {
    const { git, at } = opened;
    if (await isAncestor(git, at.commit, tip.commit)) return batch.update({ catches_up: undefined });
    const isMerge = !(await isAncestor(git, tip.commit, at.commit));
    const commit = isMerge ? await merge(opened, tip) : at.commit;
    const { tip: next, basis } = await readFor(services, batch, opened, commit);
    const problem = whyUnworkable(basis, at, batch.spec.limits.require);
    if (problem) throw problem;

    const branch = stagingBranch(batch);
    if (isMerge) await replaceBranch(opened, branch, await tipOf(git, branch), commit);
    const staging = isMerge
      ? { base: { commit: tip.commit, tree: tip.tree }, commits: [], merge: next }
      : undefined;
    await batch.update(
      { tip: { ...tip, ...next }, staging, last_gated: undefined, catches_up: undefined },
      { basis },
    );
  };
  try {
    const isUnborn =
      began_unborn &&
      !(await openAt(services, batch, tip.commit, ({ git }) => tipOf(git, shortName(follows))));
    await (isUnborn ? batch.update({ catches_up: undefined }) : openAt(services, batch, follows, takeIn));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    await batch.halt(`The new commits of ${shortName(follows)} could not be taken in. ${error.reason}`);
  }
}

async function merge({ git, at }: Opened, tip: Checkpoint): Promise<string> {
  const base = (await mergeBase(git, tip.commit, at.commit)) || (await withFiles(git, undefined, {}));
  const merged = await mergeTrees(git, { base, ours: tip.commit, theirs: at.commit });
  const lists = await listsOf(git, { base, ours: tip.commit, theirs: at.commit });
  const list = await mergeLists(git, lists);
  const conflicts = merged.conflicts.filter((path) => path !== FEATURE_LIST);
  if (!list && lists.ours) conflicts.push(FEATURE_LIST);
  const name = shortName(at.ref);
  if (conflicts.length > 0)
    throw new UserError(
      `It conflicts with ${featuresBranch(at)} in ${atMost(10, conflicts).join(", ")}. Merge either branch into the other yourself, and run the batch again.`,
    );

  const tree = await withFiles(git, merged.tree, list ? { [FEATURE_LIST]: list } : {});
  return makeCommit(
    git,
    {
      tree,
      parents: [tip.commit, at.commit],
      message: mergeMessage(name, featuresBranch(at)),
      date: new Date().toISOString(),
    },
    at.commits,
  );
}

async function readFor(
  services: Surveying,
  { spec }: Batch,
  opened: Opened,
  commit: string,
): Promise<Reading> {
  const stated = { known_failures: spec.known_failures, spec_file: spec.from_spec?.file };
  const { source, basis } = await readAt(
    opened,
    { ref: featuresBranch(opened.at), commit },
    stated,
    services,
  );
  return { tip: { commit, tree: source.tree }, basis: { ...basis, batch_id: spec.id } };
}

function openAt<T>(
  services: Surveying,
  { spec }: Batch,
  ref: string,
  use: (opened: Opened) => Promise<T>,
): Promise<T> {
  return openRepository({ repo: repoAsGiven(spec), ref }, spec.coder.service, services, use);
}
