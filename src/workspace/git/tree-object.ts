// A tree is a sorted run of entries, each `<mode> <name>\0<id as bytes>`. Names to find or to add are ASCII, or Latin-1 as read.

import { formatOf, type GitObject, type ObjectFormat, objectOf } from "./objects.js";

export interface TreeEntry {
  mode: string;
  name: string;
  id: string;
}

export const FOLDER_MODE = "40000";

/** A new tree, whose names can be any text. */
export function treeOf(entries: readonly TreeEntry[], format: ObjectFormat): GitObject {
  const sorted = entries.toSorted((a, b) => Buffer.from(sortKey(a)).compare(Buffer.from(sortKey(b))));
  return objectOf("tree", Buffer.concat(sorted.flatMap(bytesOf)), format);
}

export function findEntry(tree: GitObject, name: string): TreeEntry | undefined {
  for (const { start, end, ...entry } of entriesOf(tree))
    if (entry.name === name) return { ...entry, id: tree.body.toString("hex", end - idBytes(tree), end) };
  return undefined;
}

/** The tree with one more entry, or with this one in place of a file or a folder that it already has. */
export function withEntry(tree: GitObject, { mode, name, id }: TreeEntry): GitObject {
  const { body } = tree;
  const key = sortKey({ mode, name });
  const next = entriesOf(tree).find((entry) => sortKey(entry) >= key);
  const start = next?.start ?? body.length;
  const end = next?.name === name ? next.end : start;
  const entry = bytesOf({ mode, name, id });
  return objectOf(
    "tree",
    Buffer.concat([body.subarray(0, start), ...entry, body.subarray(end)]),
    formatOf(id),
  );
}

function entriesOf(tree: GitObject): { mode: string; name: string; start: number; end: number }[] {
  const text = tree.body.toString("latin1");
  const entries = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    const space = text.indexOf(" ", start);
    const nul = text.indexOf("\0", space);
    end = nul + 1 + idBytes(tree);
    entries.push({ mode: text.slice(start, space), name: text.slice(space + 1, nul), start, end });
  }
  return entries;
}

function bytesOf({ mode, name, id }: TreeEntry): Buffer[] {
  return [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, "hex")];
}

function sortKey({ mode, name }: Omit<TreeEntry, "id">): string {
  return mode.endsWith(FOLDER_MODE) ? `${name}/` : name;
}

function idBytes({ id }: GitObject): number {
  return id.length / 2;
}
