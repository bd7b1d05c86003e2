import { firstLine } from "../runs/markup.js";
import type { Run } from "../runs/run.js";
import { Git, transportFor } from "./git.js";
import type { History } from "./history.js";

const RESULT_REF = "refs/sixphase/result";

/**
 * Makes the branch `sixphase/<id>`: one commit on top of the starting one. A local repository gains
 * that ref and its objects, and nothing else in it changes. Nothing is pushed to a remote.
 */
export async function publishBranch(run: Run, history: History, outcome: string): Promise<string> {
  const { source, task, id } = run.spec;
  const { checkpoint, answer } = run.progress;
  const branch = `sixphase/${id}`;
  if (source.kind === "url") return branch;

  const trailers = `Sixphase-Run: ${id}\nSixphase-Outcome: ${outcome}\n`;
  const message = [firstLine(task, 72), answer, trailers].filter(Boolean).join("\n\n");
  const commit = await history.commit(checkpoint.tree, source.commit, message, checkpoint.time);
  await history.git.text(["update-ref", RESULT_REF, commit]);

  const target = new Git(source.repo, transportFor("folder"));
  const ref = `refs/heads/${branch}`;
  // After a crash the branch may be there already, and the user may have built on it.
  if (await target.text(["rev-parse", "--quiet", "--verify", ref], { accept: [1] })) return branch;
  await target.text([
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--",
    history.gitFolder,
    `${RESULT_REF}:${ref}`,
  ]);
  return branch;
}
