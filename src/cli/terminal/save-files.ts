// Writes a run's files into a user's folder. A model chose their names, and the service may be anyone's.

import { lstat, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { RunFile } from "../../api/replies.js";
import { messageOf, UserError } from "../../errors.js";
import { ifExists } from "../../system/files.js";

export interface SavedFile extends RunFile {
  saved_to: string;
}

type Read = (path: string) => Promise<Uint8Array>;

/** What would lead out of the folder, or into the settings and hooks of a repository there. */
const UNSAFE_PART = /^(\.{0,2}|\.git)$|[\\\0]/i;

/** Writes nothing if anything is in the way. A file that is already there, byte for byte, counts as saved. */
export async function saveFiles(files: readonly RunFile[], folder: string, read: Read): Promise<SavedFile[]> {
  const root = resolve(folder);
  const missing: string[] = [];
  for (const file of files) if (!(await isSaved(file, root, read).catch(explain))) missing.push(file.path);

  for (const path of missing) {
    const [target, bytes] = [join(root, path), await read(path)];
    await mkdir(dirname(target), { recursive: true }).catch(explain);
    // Two names that differ in case are one file on some disks.
    await writeFile(target, bytes, { flag: "wx" }).catch(explain);
  }
  return files.map((file) => ({ ...file, saved_to: join(root, file.path) }));
}

async function isSaved({ path, size }: RunFile, root: string, read: Read): Promise<boolean> {
  const parts = path.split("/");
  if (parts.some((part) => UNSAFE_PART.test(part)))
    throw new UserError(
      `--out: ${JSON.stringify(path)} is not a safe name, so nothing was saved. Name one file to print or save it.`,
    );
  let place = root;
  for (const [index, part] of parts.entries()) {
    place = join(place, part);
    const found = await ifExists(lstat(place));
    if (!found) return false;
    const isLast = index === parts.length - 1;
    const fits = isLast
      ? found.isFile() && found.size === size && (await readFile(place)).equals(await read(path))
      : found.isDirectory();
    if (fits) continue;
    const what = found.isSymbolicLink() ? "is a link" : "is already there, and differs";
    throw new UserError(`--out: ${place} ${what}, so nothing was saved. Move it, or name another folder.`);
  }
  return true;
}

function explain(error: unknown): never {
  const isOfDisk = error instanceof Error && "syscall" in error;
  throw isOfDisk ? new UserError(`--out: ${messageOf(error)}. Name a folder that you can write.`) : error;
}
