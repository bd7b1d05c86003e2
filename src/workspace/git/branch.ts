import { Git, transportFor } from "./git.js";
import type { History } from "./history.js";
import type { Location } from "./location.js";

const RESULT_REF = "refs/sixphase/result";

/** Puts a commit on a branch of the source repository. The branch only moves forward, and nothing else there changes. */
export async function moveBranch(
  history: History,
  source: Location,
  branch: string,
  commit: string,
): Promise<void> {
  await history.git.text(["update-ref", RESULT_REF, commit]);

  const ref = `refs/heads/${branch}`;
  if (source.kind === "url") {
    await history.remote().text(["push", "--quiet", "--", source.repo, `${RESULT_REF}:${ref}`]);
    return;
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
}
