import { tmpdir } from "node:os";
import { tipAt } from "../workspace/git/branch.js";
import { accessTo } from "../workspace/git/credentials.js";
import { Git } from "../workspace/git/git.js";
import type { Source } from "../workspace/git/location.js";
import type { Tokens } from "../workspace/git/tokens.js";
import type { Run } from "./run.js";

export type BranchState = "as_left" | "moved" | "gone" | "unknown";

const LOOK_LIMIT_MS = 30_000;

/** Looks in `source`, and in its origin if the run pushed there. Null if the run made no commit. */
export async function stateOfBranch(
  { spec, progress }: Run,
  source: Source,
  tokens: Tokens,
): Promise<BranchState | null> {
  const { branch, commit } = progress.finished ?? {};
  if (!branch || !commit) return null;
  const tips = await Promise.all(
    [source, spec.source.upstream ?? []].flat().map((place) => {
      const git = new Git(tmpdir()).with(() => accessTo(place, tokens));
      return tipAt(git, place.repo, branch, AbortSignal.timeout(LOOK_LIMIT_MS)).catch(() => undefined);
    }),
  );
  if (tips.some((tip) => tip && tip !== commit)) return "moved";
  if (tips.includes(undefined)) return "unknown";
  return tips.includes(commit) ? "as_left" : "gone";
}
