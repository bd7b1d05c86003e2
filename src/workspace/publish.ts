import { firstLine } from "../runs/markup.js";
import type { Run } from "../runs/run.js";
import { Git, transportFor } from "./git.js";
import type { History } from "./history.js";

const RESULT_REF = "refs/sixphase/result";

/**
 * Puts the run's files on a branch, as one commit on top of the one that it started at, and resolves
 * to that commit. The branch only ever moves forward, and nothing else in the repository changes.
 */
export async function publishBranch(
  run: Run,
  history: History,
  branch: string,
  outcome: string,
): Promise<string> {
  const { source, task, id, seed } = run.spec;
  const { checkpoint, answer } = run.progress;
  const trailers = `Sixphase-Run: ${seed?.run_id ?? id}\nSixphase-Outcome: ${outcome}\n`;
  const message = [firstLine(task, 72), answer, trailers].filter(Boolean).join("\n\n");
  const commit = await history.commit(checkpoint.tree, source.commit, message, checkpoint.time);
  await history.git.text(["update-ref", RESULT_REF, commit]);

  const ref = `refs/heads/${branch}`;
  if (source.kind === "url") {
    await history.remote().text(["push", "--quiet", "--", source.repo, `${RESULT_REF}:${ref}`]);
    return commit;
  }
  // Fetching, unlike pushing, runs none of the repository's hooks.
  const target = new Git(source.repo, transportFor("folder"));
  // After a crash the commit may be there already, and the user may have built on it.
  const isThere = await target.text(["merge-base", "--is-ancestor", commit, ref]).then(
    () => true,
    () => false,
  );
  if (!isThere)
    await target.text([
      "fetch",
      "--no-tags",
      "--no-write-fetch-head",
      "--",
      history.gitFolder,
      `${RESULT_REF}:${ref}`,
    ]);
  return commit;
}
