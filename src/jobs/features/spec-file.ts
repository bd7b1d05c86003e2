// The spec that a batch is planned from. The user need not have committed it, nor anything else.

import { posix } from "node:path";
import { type CommitStyle, featuresBranch } from "../../config/commits.js";
import type { Settings } from "../../config/settings.js";
import { FieldError } from "../../errors.js";
import { FROZEN_IN_A_BATCH } from "../../runs/role.js";
import type { Secrets } from "../../safety/guards/secrets.js";
import { makeCommit, readCommitStyle } from "../../workspace/git/authorship.js";
import { type Branches, replaceBranch, tipOf } from "../../workspace/git/branch.js";
import { Git } from "../../workspace/git/git.js";
import { locate } from "../../workspace/git/location.js";
import { findRepository } from "../../workspace/git/repository.js";
import { withFiles } from "../../workspace/git/three-way.js";
import { MOST_SPEC_BYTES } from "./limits.js";

export interface SpecFile {
  file: string;
  bytes: Buffer;
}

/** As much as one auditor can hold the code to. */
const PART_LENGTH = 20_000;

/** From the repository's root. A file that comes with its content from outside the repository keeps only its name. */
export function placeOfSpec(given: string, within: string, hasContent: boolean): string {
  const joined = posix.join(within, given);
  const isOutside = posix.isAbsolute(given) || joined.split("/")[0] === "..";
  const file = isOutside && hasContent ? posix.join(within, posix.basename(given)) : joined;
  const isReserved =
    /(^|\/)\.git(\/|$)|\p{Cc}/iu.test(file) || FROZEN_IN_A_BATCH.files.includes(file.toLowerCase());
  if ((isOutside && !hasContent) || isReserved)
    throw new FieldError("spec", `${JSON.stringify(given)} is not a place for a spec in the repository.`);
  return file;
}

export function textOfSpec({ file, bytes }: SpecFile): string {
  if (bytes.length > MOST_SPEC_BYTES)
    throw new FieldError(
      "spec",
      `${file} is over the limit of ${MOST_SPEC_BYTES} bytes. Split it, and build a part at a time.`,
      413,
    );
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  if (/[\0\uFFFD]|^%PDF-/.test(text))
    throw new FieldError("spec", `${file} is not UTF-8 text. Save it as UTF-8 text.`);
  if (!text.trim()) throw new FieldError("spec", `${file} is empty.`);
  return text;
}

/** Puts the spec on the batch's branch, on top of `parent` if there is one. Resolves to the new commit. */
export async function commitSpec(
  branches: Branches,
  spec: SpecFile,
  parent: string | undefined,
  secrets: Secrets,
): Promise<string> {
  const [secret] = secrets.find(textOfSpec(spec));
  if (secret)
    throw new FieldError(
      "spec",
      `${spec.file} holds a secret (${secret.kind}), so Sixphase will not commit it. Take that out.`,
    );
  const { git, at } = branches;
  const message = "Add the spec\n\nSixphase-Commit: spec\n";
  const tree = await withFiles(git, parent, { [spec.file]: spec.bytes });
  const commit = await makeCommit(
    git,
    { tree, parents: parent ? [parent] : [], message, date: new Date().toISOString() },
    at.commits,
  );
  await replaceBranch(branches, featuresBranch(at), await tipOf(git, featuresBranch(at)), commit);
  return commit;
}

/** Undefined unless this is a folder whose user has yet to make a commit. */
export async function withNoCommits(
  repo: string,
  allowed: Settings["repos"],
  stated: CommitStyle | undefined,
): Promise<(Branches & { within: string; root: string }) | undefined> {
  const location = await locate(repo, allowed);
  if (location.kind === "url") return undefined;
  const { repo: folder } = await findRepository(location.repo, allowed);
  const git = new Git(folder);
  if (await git.text(["rev-parse", "--quiet", "--verify", "HEAD"], { accept: [1] })) return undefined;
  const at = { ...location, repo: folder, commits: await readCommitStyle(git, stated) };
  const tip = await tipOf(git, featuresBranch(at));
  const root = tip && (await git.text(["rev-list", "-1", "--max-parents=0", tip]));
  return { git, at, within: posix.relative(at.repo, location.repo), root };
}

/** The first and last line of each part. A part ends before a heading where it can. */
export function partsOf(text: string): [number, number][] {
  const lines = text.trimEnd().split("\n");
  const starts = [1];
  let length = 0;
  for (const [index, line] of lines.entries()) {
    if (length > (line.startsWith("#") ? 0.75 : 1.25) * PART_LENGTH) {
      starts.push(index + 1);
      length = 0;
    }
    length += line.length + 1;
  }
  return starts.map((start, index) => [start, (starts[index + 1] ?? lines.length + 1) - 1]);
}
