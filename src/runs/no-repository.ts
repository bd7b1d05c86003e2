// A run with no repository works in a private one, whose first commit has its attachments.

import type { Profile } from "../config/repository.js";
import { firstCommit } from "../workspace/git/first-commit.js";
import type { Source } from "../workspace/git/location.js";
import type { Attachment } from "./attachments.js";

export interface PrivateStart {
  source: Source;
  profile: Profile;
  /** The paths of its files. */
  entries: string[];
  /** To be stored with each run that starts there. */
  bundle: Buffer;
}

/** Anyone may have written an attachment, so none lies at the top, where a file can say how to work. */
const FOLDER = "attachments";
const LONGEST_NAME_BYTES = 200;

/** `images` are by hash. */
export function privateStart(
  attachments: readonly Attachment[],
  images: ReadonlyMap<string, Buffer>,
): PrivateStart {
  const files = new Map<string, Buffer>();
  for (const { name, text, image } of attachments) {
    const bytes = image ? images.get(image.hash) : Buffer.from(text);
    if (bytes) files.set(unlike([...files.keys()], fileNameFor(name)), bytes);
  }
  const entries = [...files.keys()].map((name) => `${FOLDER}/${name}`);
  return { ...firstCommit(FOLDER, files), profile: { checks: [], spec: [] }, entries };
}

export function hasRepository({ source }: { source: Pick<Source, "kind"> }): boolean {
  return source.kind !== "none";
}

/** One that any file system takes, and that means nothing to git. */
function fileNameFor(given: string): string {
  const name = given
    .toWellFormed()
    .normalize()
    .replace(/[/\\\p{Cf}]/gu, "_");
  const short =
    Buffer.byteLength(name) > LONGEST_NAME_BYTES ? [...name].slice(-LONGEST_NAME_BYTES / 4).join("") : name;
  return /^(\.+$|\.git|git~)/i.test(short) ? `_${short}` : short;
}

function unlike(taken: readonly string[], name: string): string {
  const isTaken = taken.some((other) => other.toLowerCase() === name.toLowerCase());
  return isTaken ? unlike(taken, `${taken.length + 1}-${name}`) : name;
}
