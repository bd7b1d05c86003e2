import { parseManifest, table } from "./manifest.js";
import { dependenciesOf, type Workspace } from "./node-workspace.js";
import { quote } from "./shell.js";
import type { Tree } from "./toolchain.js";
import { at, relative } from "./tree.js";

/** Such as "latest" or "next". "x" and "v1" are ranges. */
const DIST_TAG = /^(?!x$|v\d)[a-z][a-z\d-]*$/;

/**
 * `npm install` takes whatever version it already has to satisfy a tag, so asking for "latest" upgrades nothing.
 * This is the command that does. A tag that the lockfile already records keeps its locked version.
 */
export async function followNewTags(tree: Tree, { root, members }: Workspace): Promise<string | undefined> {
  const tagged = [root, ...members].flatMap((member) =>
    Object.entries(dependenciesOf(member))
      .filter(([name, range]) => /^[@\w]/.test(name) && typeof range === "string" && DIST_TAG.test(range))
      .map(([name, tag]) => ({ name, tag, folder: relative(root.folder, member.folder) })),
  );
  if (tagged.length === 0) return undefined;

  const lockfile = ["npm-shrinkwrap.json", "package-lock.json"]
    .map((name) => at(root.folder, name))
    .find(tree.has);
  const locked = table(parseManifest("json", lockfile && (await tree.read(lockfile))), "packages");
  const names = tagged
    .filter(({ name, tag, folder }) => dependenciesOf({ manifest: table(locked, folder) })[name] !== tag)
    .map(({ name }) => quote(name));
  return names.length > 0 ? `npm update ${[...new Set(names)].join(" ")}` : undefined;
}
