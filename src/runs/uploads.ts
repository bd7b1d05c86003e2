import { isUtf8 } from "node:buffer";
import { FieldError, type UserError } from "../errors.js";
import { BYTES_PER_TOKEN } from "../models/cost.js";
import { imageTokens, inspectImage } from "../models/image.js";
import type { Attachment } from "./attachments.js";
import type { Pinning } from "./pin.js";
import { MOST_ATTACHED_BYTES } from "./upload-limits.js";

/** Compaction never removes them, so they must leave room for the work. */
const BUDGET_SHARE = 0.35;

export interface Upload {
  name: string;
  /** Base64. */
  data: string;
}

export interface Accepted {
  attachments: Attachment[];
  /** By hash, to be stored with the run. */
  images: Map<string, Buffer>;
  notices: string[];
}

export function acceptAttachments(
  uploads: readonly Upload[],
  contextBudget: number,
  secrets: Pinning["secrets"],
): Accepted {
  const accepted: Accepted = { attachments: [], images: new Map(), notices: [] };
  const room = Math.floor(contextBudget * BUDGET_SHARE);
  let bytesSoFar = 0;
  let tokensSoFar = 0;

  for (const upload of uploads) {
    const name = secrets.redact(upload.name);
    const refuse = (why: string, status?: number): UserError =>
      new FieldError("attachments", `${name} ${why}`, status);
    const bytes = decode(upload.data);
    if (!bytes) throw refuse("is not in base64.");
    bytesSoFar += bytes.length;
    if (bytesSoFar > MOST_ATTACHED_BYTES)
      throw refuse(`takes them over the limit of ${MOST_ATTACHED_BYTES} bytes in all.`, 413);

    const found = inspectImage(bytes);
    if (found && "problem" in found) throw refuse(`${found.problem} Attach a smaller or sound copy.`);
    const text = found ? "" : textOf(bytes);
    if (text === undefined)
      throw refuse("is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image. Convert it to one of those.");
    tokensSoFar += found ? imageTokens(found.image) : Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
    if (tokensSoFar > room) {
      throw refuse(
        `takes them to about ${tokensSoFar} tokens, and this workflow's context_budget leaves them ${room}. Attach less, or raise that. In a repository, you can also commit the file and name it in the task.`,
      );
    }

    const redacted = secrets.redact(text);
    if (redacted !== text)
      accepted.notices.push(`The attachment ${name} held a secret, which has been redacted.`);
    if (found) accepted.images.set(found.image.hash, bytes);
    accepted.attachments.push(found ? { name, image: found.image } : { name, text: redacted });
  }
  return accepted;
}

/** Node skips what is not base64, where a caller should hear of it. */
function decode(data: string): Buffer | undefined {
  const plain = data.replace(/\r?\n/g, "").replace(/={1,2}$/, "");
  return /[^A-Za-z0-9+/]/.test(plain) || plain.length % 4 === 1 ? undefined : Buffer.from(plain, "base64");
}

function textOf(bytes: Buffer): string | undefined {
  // As Windows PowerShell writes a log.
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  const isText = isUtf8(bytes) && !bytes.includes(0) && bytes.toString("latin1", 0, 5) !== "%PDF-";
  return isText ? new TextDecoder().decode(bytes) : undefined;
}
