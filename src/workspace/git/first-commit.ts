import { bundleOf, packOf } from "./bundle.js";
import type { Source } from "./location.js";
import { checkpointCommit, type GitObject, objectOf } from "./objects.js";
import { FOLDER_MODE, treeOf } from "./tree-object.js";

const FORMAT = "sha1";
const DATE = "2000-01-01T00:00:00Z";

/** The one commit that work with no repository starts from. It has `files`, by their names, in `folder`. */
export function firstCommit(
  folder: string,
  files: ReadonlyMap<string, Buffer>,
): { source: Source; bundle: Buffer } {
  const blobs = [...files].map(([name, bytes]) => ({ name, ...objectOf("blob", bytes, FORMAT) }));
  const inner = treeOf(
    blobs.map(({ name, id }) => ({ mode: "100644", name, id })),
    FORMAT,
  );
  const root = treeOf(files.size > 0 ? [{ mode: FOLDER_MODE, name: folder, id: inner.id }] : [], FORMAT);
  const commit = checkpointCommit(root.id, undefined, DATE);
  const objects = new Map(
    [commit, root, inner, ...blobs].map((object): [string, GitObject] => [object.id, object]),
  );
  return {
    source: { repo: "", kind: "none", ref: "HEAD", commit: commit.id, tree: root.id },
    bundle: bundleOf(commit.id, undefined, packOf([...objects.values()], FORMAT)),
  };
}
