import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "../../errors.js";
import { ifExists } from "../../system/files.js";
import { isGitFolder, OutOfBounds, resolveInside } from "../commands/boundary.js";
import { MOST_BYTES_FROM_A_COMMAND, tooLarge } from "../commands/command-changes.js";
import type { Done, FileChange } from "./protocol.js";

/** What a command changed in a session cannot be put in the checkout. */
export class UnusableChanges extends Error {}

/**
 * Makes a command's changes in the local files, where they then face the same tests as a local command's.
 * The session may have made them up, so nothing here follows a symlink or takes a path on trust.
 */
export async function applyChanges(root: string, changes: Done["changes"]): Promise<void> {
  if (!Array.isArray(changes)) throw new UnusableChanges(tooLarge(changes.tooLargeAt));
  let bytes = 0;
  for (const change of changes) {
    requirePlain(change.path);
    if (change.kind === "file") bytes += Buffer.byteLength(change.base64, "base64");
    if (bytes > MOST_BYTES_FROM_A_COMMAND) throw new UnusableChanges(tooLarge(change.path));
  }

  try {
    // Removing everything first lets a folder become a file or a symlink, and the reverse.
    for (const { path } of changes) {
      if (await isDirect(root, path)) await ifExists(rm(join(root, path), { recursive: true, force: true }));
    }
    for (const change of changes) await create(root, change);
  } catch (error) {
    if (!hasCode(error, "EEXIST", "ENOTDIR", "ENOENT", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE")) throw error;
    throw new UnusableChanges(
      "The command's changes contradict each other, or have names that cannot be used.",
    );
  }
}

function requirePlain(path: string): void {
  if (path.includes("\ufffd"))
    throw new UnusableChanges(`The name of ${path} is not UTF-8, so it cannot be committed.`);
  const isOdd = (name: string): boolean => ["", ".", ".."].includes(name) || isGitFolder(name);
  if (path.includes("\0") || path.split("/").some(isOdd)) {
    throw new UnusableChanges(`${JSON.stringify(path)} is outside the repository, or part of .git.`);
  }
}

async function create(root: string, change: FileChange): Promise<void> {
  if (change.kind === "absent") return;
  if (!(await isDirect(root, change.path)))
    throw new UnusableChanges(`${change.path} lies behind a symlink.`);
  const absolute = join(root, change.path);
  await mkdir(dirname(absolute), { recursive: true });
  if (change.kind === "link") return symlink(change.target, absolute);
  await writeFile(absolute, change.base64, {
    encoding: "base64",
    flag: "wx",
    mode: change.isExecutable ? 0o755 : 0o644,
  });
}

/** Whether the folder that holds a path is reached through no symlink. */
async function isDirect(root: string, path: string): Promise<boolean> {
  const folder = dirname(path);
  try {
    return (await resolveInside(root, folder)).absolute === join(root, folder);
  } catch (error) {
    if (error instanceof OutOfBounds) return false;
    throw error;
  }
}
