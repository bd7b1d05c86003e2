// A git that stays alive could not do this as simply: `update-index` writes nothing until it exits, and `fast-import`
// leaves out of its pack the objects that this copy has.

import { LRUCache } from "lru-cache";
import type { NewObject } from "./bundle.js";
import type { Git } from "./git.js";
import { formatOf, type GitObject, type ObjectFormat, objectOf } from "./objects.js";
import { FOLDER_MODE, findEntry, type TreeEntry, withEntry } from "./tree-object.js";

/** A file's bytes before and after it was written. */
export interface Edit {
  path: string;
  before: Buffer | undefined;
  after: Buffer;
}

/** An edited file or folder, with the objects that it and all that is below it add. */
interface Edited extends Omit<TreeEntry, "name"> {
  added: NewObject[];
}

const NEW_FILE_MODE = "100644";
const FILE_MODES = [NEW_FILE_MODE, "100755"];
const BYTES_KEPT = 512 * 1024;

/** Applies edits to a tree in memory. It remembers trees, so only the first edit in a folder asks git for anything. */
export class TreeEditor {
  readonly #trees = new LRUCache<string, GitObject>({
    maxSize: BYTES_KEPT,
    sizeCalculation: ({ body }) => body.length + 1,
  });

  constructor(private readonly git: Git) {}

  /** Resolves to undefined if an edit's `before` is not what the tree has at its path. */
  async apply(tree: string, edits: readonly Edit[]): Promise<Edited | undefined> {
    const edited = await this.#editFolder({ mode: FOLDER_MODE, name: "", id: tree }, edits, formatOf(tree));
    if (!edited) return undefined;
    // Git refuses a pack that has an object twice, or one that it also builds on.
    const added = new Map(edited.added.map((object) => [object.id, object]));
    for (const { base } of edited.added) if (base) added.delete(base.id);
    return { ...edited, added: [...added.values()] };
  }

  async #editFolder(
    entry: TreeEntry | undefined,
    edits: readonly Edit[],
    format: ObjectFormat,
  ): Promise<Edited | undefined> {
    if (entry && entry.mode !== FOLDER_MODE) return undefined;
    const base = entry && (await this.#read(entry.id));
    let tree = base ?? objectOf("tree", Buffer.alloc(0), format);
    const added: NewObject[] = [];
    for (const [name, within] of byFirstName(edits)) {
      const old = findEntry(tree, name);
      const file = within.find(({ path }) => path === "");
      const edited = file ? editFile(old, file, format) : await this.#editFolder(old, within, format);
      if (!edited) return undefined;
      tree = withEntry(tree, { ...edited, name });
      added.push(...edited.added);
    }
    this.#trees.set(tree.id, tree);
    return { mode: FOLDER_MODE, id: tree.id, added: [...added, { ...tree, base }] };
  }

  async #read(id: string): Promise<GitObject> {
    const tree = this.#trees.get(id) ?? {
      type: "tree",
      id,
      body: await this.git.bytes(["cat-file", "tree", id]),
    };
    this.#trees.set(id, tree);
    return tree;
  }
}

function editFile(
  entry: TreeEntry | undefined,
  { before, after }: Edit,
  format: ObjectFormat,
): Edited | undefined {
  const base = before && objectOf("blob", before, format);
  const mode = entry?.mode ?? NEW_FILE_MODE;
  if (base?.id !== entry?.id || !FILE_MODES.includes(mode)) return undefined;
  const blob = objectOf("blob", after, format);
  return { mode, id: blob.id, added: [{ ...blob, base }] };
}

/** Groups edits by the first name in their paths, and takes that name off. */
function byFirstName(edits: readonly Edit[]): Map<string, Edit[]> {
  const groups = new Map<string, Edit[]>();
  for (const edit of edits) {
    const [name = "", ...rest] = edit.path.split("/");
    groups.set(name, [...(groups.get(name) ?? []), { ...edit, path: rest.join("/") }]);
  }
  return groups;
}
