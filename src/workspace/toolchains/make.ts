import { place } from "./project.js";
import type { Project, Toolchain, Tree } from "./toolchain.js";
import { at, contains } from "./tree.js";

/** In the order that make tries them. */
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];
const MAX_TARGETS = 50;

export const make: Toolchain = {
  name: "make",
  manifests: [],
  inputs: [],
  outputs: ["*.o"],
  async detect(tree) {
    const projects: Project[] = [];
    for (const folder of tree.foldersWith(/^(GNUm|m|M)akefile$/)) {
      if (projects.some((outer) => contains(outer.folder, folder))) continue;
      const targets = await makeTargets(tree, folder);
      const test = testTarget(targets);
      if (!test) continue;
      const names = [...new Set([test, ...targets])].slice(0, MAX_TARGETS);
      projects.push(
        place("make", folder, {
          needs: ["make"],
          checks: [`make ${test}`],
          scripts: { build: "make", ...Object.fromEntries(names.map((name) => [name, `make ${name}`])) },
          suggested: ["lint", "typecheck"]
            .filter((name) => targets.includes(name))
            .map((name) => `make ${name}`),
        }),
      );
    }
    return projects;
  },
};

export function testTarget(targets: readonly string[]): string | undefined {
  return ["test", "check"].find((name) => targets.includes(name));
}

/** The targets with plain names. Files and patterns are left out. */
export async function makeTargets(tree: Tree, folder: string): Promise<string[]> {
  const path = MAKEFILES.map((name) => at(folder, name)).find(tree.has);
  const text = (path && (await tree.read(path))) ?? "";
  return [...text.matchAll(/^(\w[^:=#\r\n]*)::?(?![:=])/gm)]
    .flatMap(([, names = ""]) => names.split(/\s+/))
    .filter((name) => /^\w[\w-]*$/.test(name));
}
