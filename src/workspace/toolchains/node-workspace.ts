import { memberMatcher, parseManifest, strings, type Table, table } from "./manifest.js";
import type { Tree } from "./toolchain.js";
import { at, contains, folderOf, relative } from "./tree.js";

export interface Package {
  folder: string;
  /** Undefined if it is malformed. */
  manifest?: Table;
  scripts: Record<string, string>;
}

export interface Workspace {
  root: Package;
  /** Each comes after those that it depends on. */
  members: Package[];
  /** There are more members than were read. */
  isPartial: boolean;
  includes(folder: string): boolean;
}

const MAX_MEMBERS = 150;

export async function readPackage(tree: Tree, folder: string): Promise<Package> {
  const manifest = parseManifest("json", await tree.read(at(folder, "package.json")));
  const scripts = Object.entries(table(manifest, "scripts")).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string" && !entry[0].includes("\0"),
  );
  return { folder, manifest, scripts: Object.fromEntries(scripts) };
}

export async function readWorkspace(tree: Tree, root: Package): Promise<Workspace> {
  const pnpm = parseManifest("yaml", await tree.read(at(root.folder, "pnpm-workspace.yaml")));
  const matches = memberMatcher(
    strings(pnpm?.packages ?? table(root.manifest, "workspaces").packages ?? root.manifest?.workspaces),
  );
  const includes = (folder: string): boolean =>
    folder !== root.folder && contains(root.folder, folder) && matches(relative(root.folder, folder));
  const folders = tree.paths
    .filter((path) => path.endsWith("/package.json") && !path.includes("node_modules/"))
    .map(folderOf)
    .filter(includes);
  const members: Package[] = [];
  for (const folder of folders.slice(0, MAX_MEMBERS)) members.push(await readPackage(tree, folder));
  return { root, members: inBuildOrder(members), isPartial: folders.length > MAX_MEMBERS, includes };
}

export function dependenciesOf({ manifest }: Pick<Package, "manifest">): Table {
  return {
    ...table(manifest, "optionalDependencies"),
    ...table(manifest, "devDependencies"),
    ...table(manifest, "dependencies"),
  };
}

function inBuildOrder(members: readonly Package[]): Package[] {
  const byName = new Map(members.map((member) => [member.manifest?.name, member]));
  const seen = new Set<Package>();
  const visit = (member: Package | undefined): Package[] => {
    if (!member || seen.has(member)) return [];
    seen.add(member);
    return [...Object.keys(dependenciesOf(member)).flatMap((name) => visit(byName.get(name))), member];
  };
  return members.flatMap(visit);
}
