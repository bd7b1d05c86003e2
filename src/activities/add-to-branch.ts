// How a revision's work reaches its branch.

import type { Ending } from "../loop/protocol.js";
import type { Onto } from "../runs/plan.js";
import { failsAsBefore, meets } from "../runs/proof.js";
import type { Run } from "../runs/run.js";
import { makeCommit, mergeMessage } from "../workspace/git/authorship.js";
import { advanceBranch } from "../workspace/git/branch.js";
import { type History, WorkspaceError } from "../workspace/git/history.js";
import type { Step } from "./step.js";

/** People are working on this branch, so it gets only finished work that breaks nothing. Resolves to its new tip. */
export async function addToBranch(
  step: Step,
  history: History,
  { branch, merges, least }: Onto,
  { stop_reason }: Ending,
  message: string,
): Promise<string | undefined> {
  const {
    spec: { source },
    progress,
  } = step.run;
  const proof = progress.verification?.proof;
  const isFit =
    stop_reason === "answered" || (stop_reason === "checks_failed" && proof && failsAsBefore(proof));
  if (!isFit || !progress.branch) {
    const rescue =
      stop_reason === "cancelled" ? "Its change is kept in the run's diff." : describeRescue(step.run);
    step.emit({ type: "notice", text: `The run did not finish, so ${branch} is as it was. ${rescue}` });
    return undefined;
  }
  // Once pushed, the test would be gone from all that any later proof compares.
  if (progress.verification?.weakens_branch)
    throw new WorkspaceError(
      "The change weakens a test of a branch that people have added to. If that is wanted, push it yourself.",
    );
  if (least && proof && !meets(least, { verified: progress.verified, proof }))
    throw new WorkspaceError(`${branch} takes only what is ${least}, and the change is ${proof.grade}.`);

  const { tip, joined, is_merge, conflicts } = progress.branch;
  const { tree, time: date } = progress.checkpoint;
  const parents = is_merge && merges ? [tip.commit, merges.commit] : [tip.commit];
  for (const parent of parents) await history.fetch(parent);
  // A clean merge is a commit of its own, so that the change after it can be read.
  const merge =
    is_merge && merges && conflicts.length === 0
      ? await makeCommit(
          history.git,
          { tree: joined, parents, message: mergeMessage(merges.name, branch), date },
          source.commits,
        )
      : undefined;
  const commit =
    merge && tree === joined
      ? merge
      : await makeCommit(
          history.git,
          { tree, parents: merge ? [merge] : parents, message, date },
          source.commits,
        );
  await advanceBranch(history, source, branch, { from: tip.commit, commit });
  return commit;
}

export function describeRescue({ plan }: Run): string {
  return plan.onto
    ? "The change is kept, and the next revision carries on from it."
    : "The change is kept in the run's diff.";
}
