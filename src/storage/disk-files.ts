import { type FileHandle, mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { statIfExists } from "../system/files.js";

export async function withFile<T>(
  path: string,
  flags: string,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const file = await open(path, flags, 0o600);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** A new name is durable only once the folder that holds it has been synced. */
export async function makeFolder(path: string): Promise<void> {
  if (statIfExists(path)) return;
  const firstMade = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let made = path; firstMade && made.length >= firstMade.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

export function syncFolder(path: string): Promise<void> {
  return withFile(path, "r", (folder) => folder.sync());
}
