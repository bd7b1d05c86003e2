import type { Stats } from "node:fs";
import { lstat, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ifExists } from "../../system/files.js";
import type { WorkTree } from "../git/work-tree.js";

// Finds out what a command did to a tree. `git add` and `git status` would not do: they run git
// inside any nested repository, under that repository's own config.

export const MOST_BYTES_FROM_A_COMMAND: number = 50 * 1024 * 1024;

export function tooLarge(path: string): string {
  return `The command wrote over 50 MB that git does not ignore, such as ${path}.`;
}

/** What differs from the last checkpoint. */
export async function changedPaths(tree: WorkTree): Promise<{ paths: string[]; repositories: string[] }> {
  const listed = await tree.git.list(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
  const untouched = await onlyUnnormalised(tree);
  listed.push(...(await inSubmodules(tree, "--modified")));
  return {
    paths: [...new Set(listed.filter((path) => !path.endsWith("/") && !untouched.has(path)))],
    repositories: listed.filter((path) => path.endsWith("/")),
  };
}

/** Puts the changes to these paths in the next checkpoint. */
export async function keepPaths(tree: WorkTree, paths: readonly string[]): Promise<void> {
  // Dropping the old entries first lets a folder become a file or a symlink, and the reverse.
  await tree.updateIndex(["--force-remove"], paths);
  const present: string[] = [];
  for (const path of paths) {
    const info = await entryAt(join(tree.root, path));
    if (info?.isFile() || info?.isSymbolicLink()) present.push(path);
  }
  await tree.updateIndex(["--add", "--replace"], present);
}

/** Tracked and ignored files alike, but not those inside a folder that is ignored whole. */
export async function allFiles(tree: WorkTree): Promise<string[]> {
  return (
    await Promise.all([
      tree.git.list(["ls-files", "-z"]),
      tree.ignoredFiles(),
      inSubmodules(tree, "--cached"),
    ])
  ).flat();
}

async function inSubmodules(tree: WorkTree, which: "--cached" | "--modified"): Promise<string[]> {
  const paths: string[] = [];
  for await (const { path, git } of tree.moduleParts())
    paths.push(...(await git.list(["ls-files", "-z", which])).map((file) => `${path}/${file}`));
  return paths;
}

/** What is at a path. As for git, nothing is behind a symlink. */
export async function entryAt(absolute: string): Promise<Stats | undefined> {
  const isDirect = (await ifExists(realpath(dirname(absolute)))) === dirname(absolute);
  return isDirect ? ifExists(lstat(absolute)) : undefined;
}

/** Git calls a file modified, though nothing touched it, if it was committed with CRLF against its attributes. */
async function onlyUnnormalised({ git, root }: WorkTree): Promise<Set<string>> {
  const untouched = new Set<string>();
  for (const entry of await git.list(["ls-files", "-z", "--modified", "--stage", "--eol"])) {
    const [, mode, blob = "", path] =
      entry.match(/^100(\d+) (\w+) 0\ti\/(?:crlf|mixed) +w\/(?:crlf|mixed) [^\t]*\t(.+)$/s) ?? [];
    const info = path && (await ifExists(lstat(join(root, path))));
    if (!path || !info) continue;
    const isExecutable = (info.mode & 0o100) !== 0;
    const asItIs = await git.text(["hash-object", "--no-filters", "--", path]);
    if (asItIs === blob && isExecutable === (mode === "755")) untouched.add(path);
  }
  return untouched;
}
