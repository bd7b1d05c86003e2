import { posix } from "node:path";
import { strings, table, valuesOf } from "./manifest.js";
import type { Manager } from "./node-managers.js";
import { dependenciesOf, type Package, readPackage, type Workspace } from "./node-workspace.js";
import { inFolder, steps } from "./shell.js";
import type { Tree } from "./toolchain.js";
import { at, readAll } from "./tree.js";

/** Commands that read no source file: they install git hooks, apply the patches among the inputs, or print. */
const BUILDS_NOTHING = new RegExp(
  `^((npx( -y| --yes)?|pnpm( exec| dlx)?|yarn) )?(${[
    "husky|lefthook|simple-git-hooks|git config|node (\\./)?\\.husky/\\S+",
    "only-allow|patch-package|is-ci|true|exit|echo",
  ].join("|")})( [^>|\`$]*)?$`,
);

/** Repeats what an install builds from the repository's own files. Empty if it builds nothing. */
export async function lifecycleCommands(tree: Tree, workspace: Workspace, manager: Manager): Promise<string> {
  const { root, members } = workspace;
  const own = [...members, root];
  const local = [...new Set(own.flatMap((member) => localFolders(tree, member)))];
  const isInjected = own.some(({ manifest }) =>
    valuesOf(table(manifest, "dependenciesMeta"), /^injected$/).includes(true),
  );
  const settings = await readAll(tree, root.folder, [".npmrc", "pnpm-workspace.yaml"]);
  // npm links a local folder. The others copy it, and only another install renews the copy.
  const hasCopies =
    isInjected ||
    /^inject-?workspace-?packages\W+true/im.test(settings) ||
    (local.length > 0 && (manager.program !== "npm" || /^install-links\W+true/m.test(settings)));
  if (hasCopies || workspace.isPartial) return manager.reinstall;
  if (/^ignore-?scripts\W+true/im.test(settings)) return "";

  const linked: Package[] = [];
  for (const folder of local) {
    if (!own.some((member) => member.folder === folder)) linked.push(await readPackage(tree, folder));
  }
  return steps(
    ...[...linked, ...own].map((member) => {
      const commands = steps(...buildSteps(tree, member, manager));
      const folder = posix.relative(`/${root.folder}`, `/${member.folder}`);
      return commands && folder ? `(${inFolder(folder, commands)})` : commands;
    }),
  );
}

function buildSteps(tree: Tree, { folder, scripts }: Package, { program, lifecycle }: Manager): string[] {
  const builds = (name: string): boolean =>
    (scripts[name] ?? "")
      .split(/&&|\|\||[;\n]/)
      .some((part) => part.trim() && !BUILDS_NOTHING.test(part.trim()));
  const names = lifecycle.filter(builds);
  const compiles = tree.has(at(folder, "binding.gyp")) && !scripts.install && !scripts.preinstall;
  // Yarn's later versions alone do not run a script's "pre" and "post" along with it.
  const runsAlong = (name: string): boolean =>
    lifecycle.includes("prepare") &&
    /^(pre|post)/.test(name) &&
    names.includes(name.replace(/^(pre|post)/, ""));
  return [
    ...(compiles ? ["npm exec --offline --call 'node-gyp rebuild'"] : []),
    ...names.filter((name) => !runsAlong(name)).map((name) => `${program} run ${name}`),
  ];
}

function localFolders(tree: Tree, member: Package): string[] {
  return strings(Object.values(dependenciesOf(member)))
    .filter((version) => /^(file:|\.\.?\/)/.test(version))
    .map((version) => at(member.folder, version.replace(/^file:/, "")))
    .filter((folder) => tree.has(at(folder, "package.json")));
}
