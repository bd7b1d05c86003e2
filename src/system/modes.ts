import { execFile } from "node:child_process";
import { lstat } from "node:fs/promises";
import { promisify } from "node:util";

/** Tests and Go's module cache leave folders read-only, and then only root could change what is in them. */
export async function despiteModes(folder: string, change: () => Promise<unknown>): Promise<void> {
  await change().catch(async () => {
    // A command may have left a symlink there, which chmod would follow.
    if ((await lstat(folder).catch(() => undefined))?.isDirectory())
      await promisify(execFile)("chmod", ["-R", "u+rwX", folder]).catch(() => {}); // The retry says what is wrong.
    await change();
  });
}
