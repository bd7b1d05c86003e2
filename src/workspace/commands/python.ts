import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";

const MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg"];

/**
 * The folders that a Python project's own packages are in. Unless they come first on the import path,
 * tests import the copy that the user has installed, and pass whatever the agent has done.
 */
export async function pythonSources(root: string): Promise<string[]> {
  if (!MANIFESTS.some((name) => existsSync(join(root, name)))) return [];
  const src = join(root, "src");
  const names = await readdir(src).catch((): string[] => []);
  const isOnlyAFolder = names.length > 0 && !names.includes("__init__.py");
  return isOnlyAFolder ? [src, root] : [root];
}
