import { strings, table } from "./manifest.js";
import { dependenciesOf, type Package, type Workspace } from "./node-workspace.js";
import type { Tree } from "./toolchain.js";
import { at, folderOf, readAll } from "./tree.js";

const TEST_FILE = /(\.(test|spec)|^tests?\/[^/]+)\.[cm]?[jt]sx?$/;
const SETTINGS = /^((vite|vitest|jest)\.(config|workspace)\.\w+|tsconfig\.json|package\.json)$/;
/** Ways of leading an import of a package to its sources. */
const ALIASES = /\balias\b|moduleNameMapper|^\s*"paths"|tsconfig-?paths|conditions/im;
const BUILDS = /\b(build|compile|turbo|nx|wireit)\b/;

/** Whether the tests import one of the repository's own packages, which points at files that only a build makes. */
export async function testsNeedBuild(tree: Tree, { root, members }: Workspace): Promise<boolean> {
  const { build, pretest, test } = root.scripts;
  if (!build || BUILDS.test(`${pretest} ${test}`)) return false;
  const unbuilt = [root, ...members].filter((member) => isUnbuilt(tree, member));
  if (unbuilt.length === 0) return false;
  const names = unbuilt.flatMap(({ manifest }) => strings(manifest?.name));
  // An import of a folder goes by its "main", whatever it exports.
  const folders = unbuilt
    .filter(({ folder, manifest }) => strings(manifest?.main).some((main) => !tree.has(at(folder, main))))
    .map(({ folder }) => folder);

  const paths = tree.below(root.folder);
  // Without a plugin, Vitest ignores TypeScript's paths.
  const usesVitest = [root, ...members].some(({ scripts }) => scripts.test?.includes("vitest"));
  const settings = paths.filter((path) => SETTINGS.test(path) && !(usesVitest && path === "tsconfig.json"));
  if (ALIASES.test(await readAll(tree, root.folder, settings))) return false;
  const tested = members.filter(({ scripts }) => scripts.test);
  if (tested.some((member) => names.some((name) => name in dependenciesOf(member)))) return true;
  for (const path of paths.filter((path) => TEST_FILE.test(path)).slice(0, 6)) {
    const file = at(root.folder, path);
    const imports = [...((await tree.read(file)) ?? "").matchAll(/\b(?:from |require\()["']([^"']+)/g)];
    const isOwn = (name: string): boolean =>
      name.startsWith(".") ? folders.includes(at(folderOf(file), name)) : names.includes(name);
    if (imports.some(([, name = ""]) => isOwn(name))) return true;
  }
  return false;
}

function isUnbuilt(tree: Tree, { folder, manifest, scripts }: Package): boolean {
  const leaves = (value: unknown): string[] =>
    typeof value === "string" ? [value] : Object.values(table(value)).flatMap(leaves);
  const entries = leaves(manifest?.exports ?? manifest?.main).filter((path) => /\.[cm]?[jt]sx?$/.test(path));
  const isBuiltByInstall = BUILDS.test(`${scripts.prepare} ${scripts.postinstall}`);
  return !isBuiltByInstall && entries.length > 0 && !entries.some((path) => tree.has(at(folder, path)));
}
