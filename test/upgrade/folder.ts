import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const FIXTURES = join(import.meta.dirname, "../fixtures/data");

/** Stands for the repository's path, which differs from one machine to the next. */
export const REPO_PLACEHOLDER = "/REPOSITORY";

export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

export function copyReplacing(from, to, oldText, newText) {
  cpSync(from, to, { recursive: true, filter: (path) => !/\/(workspaces|locks|owners|key)$/.test(path) });
  for (const path of filesIn(to).filter((name) => /\.jsonl?$/.test(name))) {
    writeFileSync(path, readFileSync(path, "utf8").replaceAll(oldText, newText));
  }
}
