import { readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { entryAt, MOST_BYTES_FROM_A_COMMAND } from "../commands/command-changes.js";
import type { WorkTree } from "../git/work-tree.js";
import type { Done, FileChange } from "../session/protocol.js";

/** What is now at each path that a command changed. */
export async function collectChanges(tree: WorkTree, paths: readonly string[]): Promise<Done["changes"]> {
  const changes: FileChange[] = [];
  let bytes = 0;
  for (const path of paths) {
    const absolute = join(tree.root, path);
    const info = await entryAt(absolute);
    if (info?.isFile()) {
      bytes += info.size;
      if (bytes > MOST_BYTES_FROM_A_COMMAND) return { tooLargeAt: path };
      const isExecutable = (info.mode & 0o100) !== 0;
      changes.push({ kind: "file", path, isExecutable, base64: await readFile(absolute, "base64") });
    } else if (info?.isSymbolicLink()) changes.push({ kind: "link", path, target: await readlink(absolute) });
    else changes.push({ kind: "absent", path });
  }
  return changes;
}
