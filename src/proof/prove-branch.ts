// The proof of a run that adds to a branch. For any other run, these are `startProof` and its result.

import type { CommandContext } from "../environments/context.js";
import { isVerified, type Proof } from "../runs/proof.js";
import type { Storage } from "../storage/storage.js";
import { type Proving, startProof } from "./prove.js";

/** The whole branch is graded, since that is what will be merged. */
export async function startBranchProof(
  context: CommandContext,
  storage: Storage,
): Promise<Proving | undefined> {
  const from = context.run.plan.gradedFrom;
  if (from) await context.checkout.history.fetch(from.commit, context.signal);
  return startProof(context, storage, { from });
}

/** The base knows nothing of the tests that people have put on the branch, so a second proof sees whether any is weakened. */
export async function withBranchTests(
  context: CommandContext,
  storage: Storage,
  whole: Proof,
): Promise<{ proof: Proof; weakens_branch?: true }> {
  const { plan, progress } = context.run;
  if (!plan.onto || !progress.branch?.has_others || whole.broken.length > 0) return { proof: whole };
  const own = await (await startProof({ ...context, emit: () => {} }, storage))?.conclude();
  if (!own?.weakened.length) return { proof: whole };
  const weakened = [...new Set([...whole.weakened, ...own.weakened])];
  return {
    proof: { ...whole, grade: isVerified(whole) ? "weakened" : whole.grade, weakened },
    weakens_branch: true,
  };
}
