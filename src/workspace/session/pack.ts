import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { ifExists } from "../../system/files.js";
import { lfsFolder } from "../git/lfs.js";
import type { WorkTree } from "../git/work-tree.js";
import type { PackContents } from "./protocol.js";

/** Writes the objects that `commit` needs and the session lacks. The first pack has submodules and LFS content too. */
export async function packFor(
  tree: WorkTree,
  commit: string,
  held: ReadonlySet<string>,
  folder: string,
  signal: AbortSignal,
): Promise<{ file: string; contents: PackContents }> {
  const { git, modules } = tree;
  await mkdir(folder, { recursive: true });
  const isFirst = held.size === 0;
  const lfs = isFirst ? await lfsAsTree(tree) : undefined;
  const commits = isFirst ? modules.map(({ commit }) => commit) : [];
  // A submodule's history may be incomplete, and is not needed.
  const lines = [
    ...commits.map((id) => `--shallow ${id}`),
    commit,
    ...commits,
    ...(lfs ? [lfs] : []),
    ...[...held].map((id) => `^${id}`),
  ];
  const base = join(folder, "objects");
  const name = await git.text(["pack-objects", "--revs", "--quiet", "--delta-base-offset", base], {
    input: `${lines.join("\n")}\n`,
    signal,
  });
  const shallow = String((await tree.readGitFile("shallow")) ?? "");
  return { file: `${base}-${name}.pack`, contents: { shallow, modules, lfs } };
}

async function lfsAsTree({ git, gitFolder }: WorkTree): Promise<string | undefined> {
  const folder = lfsFolder(gitFolder);
  if (!(await ifExists(readdir(folder)))?.length) return undefined;
  const env = { GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(gitFolder, "lfs-index") };
  await git.text(["-C", folder, "add", "--force", "."], { env });
  return git.text(["write-tree"], { env });
}
