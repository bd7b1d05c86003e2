// Git's objects, made without git. Starting a process takes longer than all else in saving a small edit.

import { createHash } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { statIfExists } from "../../system/files.js";
import { AUTHOR } from "./git.js";
import type { Checkpoint } from "./owner.js";

export type ObjectFormat = "sha1" | "sha256";

export interface GitObject {
  type: "blob" | "tree" | "commit";
  id: string;
  body: Buffer;
}

export function formatOf(id: string): ObjectFormat {
  return id.length === 64 ? "sha256" : "sha1";
}

export function objectOf(type: GitObject["type"], body: Buffer, format: ObjectFormat): GitObject {
  return { type, body, id: createHash(format).update(headerOf({ type, body })).update(body).digest("hex") };
}

/** The same arguments always give the same commit, so a repeated step makes no second one. */
export function checkpointCommit(tree: string, parent: Checkpoint | undefined, date: string): GitObject {
  const signature = `${AUTHOR.name} <${AUTHOR.email}> ${Math.floor(Date.parse(date) / 1000)} +0000`;
  const parents = parent ? `parent ${parent.commit}\n` : "";
  const text = `tree ${tree}\n${parents}author ${signature}\ncommitter ${signature}\n\nCheckpoint`;
  return objectOf("commit", Buffer.from(text), formatOf(tree));
}

/** Adds a loose object to a repository, in one step. */
export async function writeObject(gitFolder: string, object: GitObject): Promise<void> {
  const folder = join(gitFolder, "objects", object.id.slice(0, 2));
  const path = join(folder, object.id.slice(2));
  if (statIfExists(path)) return;
  if (!statIfExists(folder)) await mkdir(folder, { recursive: true });
  const draft = join(folder, `tmp_obj_${object.id}`);
  await writeFile(draft, deflateSync(Buffer.concat([headerOf(object), object.body]), { level: 1 }));
  await rename(draft, path);
}

function headerOf({ type, body }: Pick<GitObject, "type" | "body">): Buffer {
  return Buffer.from(`${type} ${body.length}\0`);
}
