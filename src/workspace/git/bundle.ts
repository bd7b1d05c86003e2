// Writes the formats that gitformat-bundle(5) and gitformat-pack(5) describe. Only git reads them.

import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { formatOf, type GitObject, type ObjectFormat } from "./objects.js";

export interface NewObject extends GitObject {
  /** Its earlier version, which whoever reads the pack must have. */
  base?: GitObject;
}

const TYPES = { commit: 1, tree: 2, blob: 3, delta: 7 };
const LONGEST_INSERT = 0x7f;
const LONGEST_COPY = 0xffffff;
/** A copy that gives all four bytes of its offset and all three of its length. */
const COPY = 0xff;

/** A bundle of one commit, for a repository that has its parent, if it has one. */
export function bundleOf(commit: string, parent: string | undefined, pack: Buffer): Buffer {
  const version = formatOf(commit) === "sha1" ? "# v2 git bundle" : "# v3 git bundle\n@object-format=sha256";
  return Buffer.concat([
    Buffer.from(`${version}\n${parent ? `-${parent} \n` : ""}${commit} refs/sixphase/checkpoint\n\n`),
    pack,
  ]);
}

export function packOf(objects: readonly NewObject[], format: ObjectFormat): Buffer {
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0");
  header.writeUInt32BE(objects.length, 8);
  const pack = Buffer.concat([header, ...objects.flatMap(entryOf)]);
  return Buffer.concat([pack, createHash(format).update(pack).digest()]);
}

function entryOf({ type, body, base }: NewObject): Buffer[] {
  const delta = base && deltaOf(base.body, body);
  return delta && delta.length < body.length
    ? [entryHeader(TYPES.delta, delta.length), Buffer.from(base.id, "hex"), deflateSync(delta)]
    : [entryHeader(TYPES[type], body.length), deflateSync(body)];
}

/** The type sits between the size's lowest four bits and the rest. */
function entryHeader(type: number, size: number): Buffer {
  return varint((size >> 4) * 0x80 + (type << 4) + (size & 0xf));
}

/** Copies what the two have in common at each end, which after an edit is nearly all, and spells out the middle. */
function deltaOf(from: Buffer, to: Buffer): Buffer {
  const most = Math.min(from.length, to.length, LONGEST_COPY);
  let head = 0;
  while (head < most && from[head] === to[head]) head++;
  let tail = 0;
  while (head + tail < most && from[from.length - 1 - tail] === to[to.length - 1 - tail]) tail++;
  return Buffer.concat([
    varint(from.length),
    varint(to.length),
    ...copy(0, head),
    ...insert(to.subarray(head, to.length - tail)),
    ...copy(from.length - tail, tail),
  ]);
}

function copy(offset: number, length: number): Buffer[] {
  if (length === 0) return [];
  const instruction = Buffer.alloc(8, COPY);
  instruction.writeUInt32LE(offset, 1);
  instruction.writeUIntLE(length, 5, 3);
  return [instruction];
}

function insert(bytes: Buffer): Buffer[] {
  const instructions: Buffer[] = [];
  for (let start = 0; start < bytes.length; start += LONGEST_INSERT) {
    const piece = bytes.subarray(start, start + LONGEST_INSERT);
    instructions.push(Buffer.of(piece.length), piece);
  }
  return instructions;
}

/** Seven bits to a byte, lowest first. The top bit says that more follow. */
function varint(value: number): Buffer {
  const bytes: number[] = [];
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push(0x80 + (rest % 0x80));
  return Buffer.of(...bytes, rest);
}

/** A bundle is a header, an empty line and a pack, which ends in a hash of itself. */
export function isWholeBundle(bundle: Buffer): boolean {
  const pack = bundle.subarray(bundle.indexOf("\n\n") + 2);
  const endsInItsHash = (algorithm: string, length: number): boolean =>
    createHash(algorithm).update(pack.subarray(0, -length)).digest().equals(pack.subarray(-length));
  return (
    bundle.toString("latin1", 0, 3) === "# v" && (endsInItsHash("sha1", 20) || endsInItsHash("sha256", 32))
  );
}
