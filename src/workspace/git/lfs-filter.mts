// Git's long-running filter for LFS paths, which turns a pointer into the content in a folder of objects, and
// back. Unlike git-lfs it reads no config and has no network. It is mounted alone, so it imports nothing of ours.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, readSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [, , objects = ""] = process.argv;
const MOST_IN_A_PACKET = 65_516;
const VERSION = "version https://git-lfs.github.com/spec/v1\n";

receive();
send(lines("git-filter-server", "version=2"));
receive();
send(lines("capability=clean", "capability=smudge"));
for (;;) {
  const isSmudge = receive().some((line) => String(line) === "command=smudge\n");
  const input = Buffer.concat(receive());
  const output = isSmudge ? contentOf(input) : pointerTo(input);
  send(lines("status=success"));
  send(
    Array.from({ length: Math.ceil(output.length / MOST_IN_A_PACKET) }, (_, index) =>
      output.subarray(index * MOST_IN_A_PACKET, (index + 1) * MOST_IN_A_PACKET),
    ),
  );
  send([]);
}

function contentOf(pointer: Buffer): Buffer {
  const text = pointer.toString("latin1", 0, 1024);
  const oid = text.startsWith(VERSION) && text.match(/^oid sha256:([0-9a-f]{64})$/m)?.[1];
  return oid && existsSync(join(objects, oid)) ? readFileSync(join(objects, oid)) : pointer;
}

/** New content stays as it is, since no LFS server would have it. */
function pointerTo(content: Buffer): Buffer {
  const oid = createHash("sha256").update(content).digest("hex");
  const pointer = `${VERSION}oid sha256:${oid}\nsize ${content.length}\n`;
  return existsSync(join(objects, oid)) ? Buffer.from(pointer) : content;
}

function lines(...texts: string[]): Buffer[] {
  return texts.map((text) => Buffer.from(`${text}\n`));
}

/** The packets up to the next flush. */
function receive(): Buffer[] {
  const packets: Buffer[] = [];
  for (;;) {
    const length = Number.parseInt(String(read(4)), 16);
    if (length === 0) return packets;
    packets.push(read(length - 4));
  }
}

function send(packets: Buffer[]): void {
  const lengthOf = (packet: Buffer): string => (packet.length + 4).toString(16).padStart(4, "0");
  for (const packet of packets) writeFileSync(1, Buffer.concat([Buffer.from(lengthOf(packet)), packet]));
  writeFileSync(1, "0000");
}

function read(length: number): Buffer {
  const bytes = Buffer.alloc(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(0, bytes, filled, length - filled, null);
    if (count === 0) process.exit();
    filled += count;
  }
  return bytes;
}
