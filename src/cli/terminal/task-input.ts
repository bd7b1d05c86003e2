import { createReadStream } from "node:fs";
import { basename } from "node:path";
import type { Readable } from "node:stream";
import { messageOf, UserError } from "../../errors.js";
import { MOST_ATTACHED_BYTES } from "../../runs/upload-limits.js";
import type { Upload } from "../../runs/uploads.js";
import { say } from "./terminal.js";

/** More than the longest task can take. The service states the limit in characters. */
const MOST_TASK_BYTES = 512 * 1024;

export async function readTask(): Promise<string> {
  if (process.stdin.isTTY) say("Type the task, and end it with Ctrl-D.");
  const bytes = await readAtMost(process.stdin, MOST_TASK_BYTES);
  if (!bytes)
    throw new UserError(
      "The task on stdin is too long. Put long material in a file, and attach or commit that.",
    );
  const task = new TextDecoder().decode(bytes).trim();
  if (!task) throw new UserError("There was no task on stdin. Pipe one in, or give it as the argument.");
  return task;
}

export async function readAttachments(paths: readonly string[]): Promise<Upload[]> {
  const uploads: Upload[] = [];
  let room = MOST_ATTACHED_BYTES;
  for (const path of paths) {
    const bytes = await readAtMost(createReadStream(path), room).catch((error) => {
      throw new UserError(`--attach: ${path} cannot be read. ${messageOf(error)}`);
    });
    if (!bytes)
      throw new UserError(
        `--attach: ${path} takes the files over the limit of ${MOST_ATTACHED_BYTES} bytes in all.`,
      );
    room -= bytes.length;
    uploads.push({ name: basename(path), data: bytes.toString("base64") });
  }
  return uploads;
}

/** A pipe has no size to ask for beforehand. */
async function readAtMost(stream: Readable, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
