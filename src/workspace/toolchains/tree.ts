import { posix } from "node:path";
import type { Files, Tree } from "./toolchain.js";

/** Manifests in these belong to something that the repository shows, copies or tests with. */
const ASIDE = new RegExp(
  `^(${[
    "[._].*|.*\\{\\{.*",
    "(.*[-_.])?(examples?|samples?|demos?|fixtures?|templates?|benchmarks?)",
    "docs?|documentation|docs?[-_]?site|website|tutorials?|playgrounds?|starters?|boilerplates?|scaffolds?",
    "vendor(ed)?|third[-_]?party|3rd[-_]?party|extern(als?)?|deps|contrib|node_modules|bower_components",
    "test[-_]?(data|assets|cases|projects)|e2e|fuzz(ing)?|bench(es)?|resources|dist|site-packages|venv",
  ].join("|")})$`,
  "i",
);
/** A project may be such a folder, but what lies deeper in one is there for the tests. */
const TESTS = /^(tests?|specs?)$/i;
const MAX_DEPTH = 4;
const MAX_FOLDERS = 200;

/** Projects are looked for at, below and above `within`. */
export function treeOf(files: Files, within: string): Tree {
  const all = new Set(files.paths);
  const mayBeProject = (folder: string, amongTests: boolean): boolean => {
    if (contains(folder, within)) return true;
    if (!contains(within, folder)) return false;
    const names = relative(within, folder).split("/");
    const isTestData = !amongTests && names.slice(0, -1).some((name) => TESTS.test(name));
    return names.length <= MAX_DEPTH && !isTestData && !isAside(names.join("/"));
  };
  return {
    paths: files.paths,
    has: (path) => all.has(path),
    read: async (path) => (all.has(path) ? (await files.read(path))?.replace(/^\uFEFF/, "") : undefined),
    below: (folder) =>
      files.paths
        .filter((path) => path !== folder && contains(folder, path))
        .map((path) => relative(folder, path)),
    foldersWith: (name, amongTests = false) =>
      [...new Set(files.paths.filter((path) => name.test(posix.basename(path))).map(folderOf))]
        .filter((folder) => mayBeProject(folder, amongTests))
        .sort(shallowestFirst)
        .slice(0, MAX_FOLDERS),
  };
}

export function isAside(folder: string): boolean {
  return folder.split("/").some((name) => ASIDE.test(name));
}

export function shallowestFirst(a: string, b: string): number {
  const depth = (folder: string): number => (folder ? folder.split("/").length : 0);
  return depth(a) - depth(b) || Number(a > b) - Number(a < b);
}

/** True of the folder itself too. */
export function contains(folder: string, path: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`);
}

export function relative(folder: string, path: string): string {
  return folder ? path.slice(folder.length + 1) : path;
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** A path from the root, given one from a folder. The root is "". */
export function at(folder: string, path: string): string {
  return posix.join(folder, path).replace(/\/$/, "").replace(/^\.$/, "");
}

/** Drops each folder that is inside another. */
export function topmost(folders: readonly string[]): string[] {
  return folders.filter((folder) => !folders.some((other) => other !== folder && contains(other, folder)));
}

/** The texts of those of the files that exist, as one. */
export async function readAll(tree: Tree, folder: string, paths: readonly string[]): Promise<string> {
  const texts: string[] = [];
  for (const path of paths) texts.push((await tree.read(at(folder, path))) ?? "");
  return texts.join("\n");
}
