import { lstat, readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { hasCode } from "../errors.js";
import { ifExists } from "../system/files.js";
import type { Checkout } from "../workspace/checkouts/checkout.js";
import { isGitFolder } from "../workspace/commands/boundary.js";

/** The files that a listing or a search of one path covers. */
export interface Scope {
  files: string[];
  /** Whether they are git's. If not, they were found on the disk, in an ignored folder or a submodule. */
  isTracked: boolean;
  /** Those below the path, whose files are left out. */
  submodules: string[];
  /** Why there may be more than `files`, or are none. */
  notes: string[];
}

const MOST_FILES = 200_000;

export async function filesUnder(path: string, checkout: Checkout): Promise<Scope> {
  const all = await checkout.submodules();
  const submodule = all.find((folder) => `${path}/`.startsWith(`${folder}/`));
  const tracked = submodule ? [] : await checkout.git.list(["ls-files", "-z", "--", path || "."]);
  const submodules = all.filter((folder) => tracked.includes(folder));
  if (!path || tracked[0] === path || (tracked.length > 0 && !(await isIgnored(path, checkout))))
    return { files: tracked.filter((file) => !all.includes(file)), isTracked: true, submodules, notes: [] };

  if (checkout.session && !submodule) {
    const note = `If git ignores ${path}, its files are in the remote sandbox, where only commands can see them.`;
    return { files: tracked, isTracked: true, submodules, notes: [note] };
  }
  const scope: Scope = { files: [], isTracked: false, submodules: [], notes: [] };
  const info = await ifExists(lstat(join(checkout.root, path)));
  if (info?.isDirectory()) await walk(path, checkout.root, scope);
  else if (info) scope.files.push(path);
  else scope.notes.push(`${path} does not exist.`);

  if (scope.files.length >= MOST_FILES)
    scope.notes.push(`Only the first ${MOST_FILES} files are covered. Narrow the path.`);
  if (path === submodule && scope.files.length === 0)
    scope.notes.push(`The submodule ${path} is not checked out.`);
  scope.files.sort();
  return scope;
}

/** A rule on `private/*` is about the folder `private` too. */
export function asFolder(path: string): string[] {
  const folder = posix.join(path, "/");
  return folder === "./" || folder === "/" ? [] : [folder];
}

async function isIgnored(path: string, { git }: Checkout): Promise<boolean> {
  // This one command refuses literal paths. After "./", none can pass for a pathspec's magic.
  const options = { accept: [1], env: { GIT_LITERAL_PATHSPECS: "0" } };
  return (await git.text(["check-ignore", "--no-index", "--", `./${path}`], options)) !== "";
}

/** Follows no symlink, and needs no git, which would obey a nested repository's config. */
async function walk(folder: string, root: string, scope: Scope): Promise<void> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch((error) => {
    if (!hasCode(error, "EACCES", "ENOENT", "ENAMETOOLONG")) throw error;
    scope.notes.push(`${folder} cannot be opened.`);
    return [];
  });
  for (const entry of entries) {
    if (scope.files.length >= MOST_FILES) return;
    if (isGitFolder(entry.name)) continue;
    if (entry.isDirectory()) await walk(`${folder}/${entry.name}`, root, scope);
    else scope.files.push(`${folder}/${entry.name}`);
  }
}
