import { execFile } from "node:child_process";
import { chmod, lstat, readFile, readlink, rm, symlink, utimes, writeFile } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { promisify } from "node:util";
import { ifExists } from "../../system/files.js";
import type { WorkTree } from "../git/work-tree.js";

// Virtual environments, NuGet and pnpm write absolute paths. Two runs' folders differ only in the run's id,
// which has a fixed length, so one can take the other's place even in a binary file.

/** The files and symlinks that hold the name of the tree's folder, from that folder. */
export async function findMentions(
  { folder, root, scratch, tag }: WorkTree,
  signal: AbortSignal,
): Promise<string[]> {
  const name = basename(folder);
  // Exit code 1 only says that one group of files had no match.
  const grep = 'grep -lF --null -e "$0" -- "$@" || [ $? = 1 ]';
  const links = ["-type", "l", "-lname", `*${name}*`, "-print0"];
  const files = ["-type", "f", "-exec", "/bin/sh", "-c", grep, name, "{}", "+"];
  const { stdout } = await promisify(execFile)("find", [root, scratch, ...links, "-o", ...files], {
    env: { PATH: process.env.PATH, LC_ALL: "C", ...tag },
    maxBuffer: 2 ** 26,
    signal,
  });
  return stdout
    .split("\0")
    .filter((path) => path && path !== join(root, ".git"))
    .map((path) => relative(folder, path));
}

export async function relocate(folder: string, mentions: readonly string[], oldName: string): Promise<void> {
  const moved = (text: string): string => text.replaceAll(oldName, basename(folder));
  for (const path of mentions.map((mention) => join(folder, mention))) {
    const info = await ifExists(lstat(path));
    if (info?.isSymbolicLink()) {
      const target = await readlink(path);
      await rm(path);
      await symlink(moved(target), path);
    } else if (info?.isFile()) {
      await chmod(path, 0o600);
      await writeFile(path, moved(await readFile(path, "latin1")), "latin1");
      await chmod(path, info.mode);
      await utimes(path, info.atime, info.mtime);
    }
  }
}
