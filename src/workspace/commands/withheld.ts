import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { despiteModes } from "../../system/files.js";
import type { WorkTree } from "../git/work-tree.js";
import { entryAt } from "./command-changes.js";

/**
 * A sandbox covers a hidden file only while the command runs, and cannot stop it renaming a folder above.
 * So a file that has gone elsewhere is destroyed, and the change shows as its deletion.
 */
export async function keepingInPlace<T>(
  { root }: WorkTree,
  hidden: readonly string[],
  work: () => Promise<T>,
): Promise<T> {
  const inodes = async (): Promise<(number | undefined)[]> =>
    Promise.all(hidden.map(async (path) => (await entryAt(join(root, path)).catch(() => undefined))?.ino));
  const before = await inodes();
  try {
    return await work();
  } finally {
    const after = await inodes();
    for (const inode of before.filter((ino, index) => ino !== undefined && ino !== after[index])) {
      const args = [root, "-inum", String(inode), "-prune", "-exec", "rm", "-rf", "{}", "+"];
      await despiteModes(root, () => promisify(execFile)("find", args));
    }
  }
}
