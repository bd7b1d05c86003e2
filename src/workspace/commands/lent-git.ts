import { copyFile, mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { despiteModes, ifExists } from "../../system/files.js";
import { signedAt } from "../git/git.js";
import { lfsFilter } from "../git/lfs.js";
import { type Part, removeFolder, type WorkTree } from "../git/work-tree.js";

// A command gets a .git of its own, which it can write and which borrows the run's objects. It is taken out of
// the checkout when the command ends, so that no git outside the sandbox ever reads its config or hooks.

export interface Loan {
  /** The commit that the run started at. */
  head: string;
  /** The agent's commits, index and stashes last from one command to the next. Other commands start afresh. */
  isKept: boolean;
  /** Files that must not be among the objects. */
  hide: readonly string[];
}

export async function withLentGit<T>(tree: WorkTree, loan: Loan, work: () => Promise<T>): Promise<T> {
  const dotGit = join(tree.root, ".git");
  const parked = join(tree.parkedGit, loan.hide.length > 0 ? "without-history" : "whole");
  try {
    await removeFolder(dotGit);
    const wasParked = loan.isKept && (await ifExists(rename(parked, dotGit).then(() => true)));
    if (!wasParked) await (loan.hide.length > 0 ? createWithout : create)(tree, loan);
    for await (const module of tree.moduleParts()) {
      if (loan.hide.length === 0) await createForModule(tree, module, module.commit);
    }
    const result = await work();
    if (loan.isKept) {
      await mkdir(tree.parkedGit, { recursive: true });
      await despiteModes(tree.root, () => ifExists(rename(dotGit, parked)));
    }
    return result;
  } finally {
    await despiteModes(tree.root, () => tree.linkToGit(loan.head));
  }
}

/** A check sees the agent's changes as staged. The agent sees them as it would in its own clone. */
async function create(tree: WorkTree, { head, isKept }: Loan): Promise<void> {
  const folder = await begin(tree, tree.main, head, {
    ...borrowing(tree),
    "packed-refs": await tree.readGitFile("packed-refs"),
    shallow: await tree.readGitFile("shallow"),
    "info/exclude": await tree.readGitFile("info/exclude"),
  });
  if (isKept) await tree.git.text(["read-tree", "--reset", head], { env: indexIn(folder) });
}

async function createForModule(tree: WorkTree, module: Part, commit: string): Promise<void> {
  await removeFolder(join(module.root, ".git"));
  await begin(tree, module, commit, { ...borrowing(tree), shallow: `${commit}\n` });
}

/** The history holds the hidden files too, so this has one commit of all the others. */
async function createWithout(tree: WorkTree, { head, hide }: Loan): Promise<void> {
  const exclude = `${(await tree.readGitFile("info/exclude")) ?? ""}${hide.map((path) => `/${path}\n`).join("")}`;
  const folder = await begin(tree, tree.main, head, { "info/exclude": exclude });
  const env = { ...indexIn(folder), ...signedAt("2000-01-01T00:00:00Z") };
  const git = (args: string[], input?: string): Promise<string> => tree.git.text(args, { env, input });
  await git(["read-tree", "--reset", head]);
  await git(
    ["rm", "-rqf", "--cached", "--ignore-unmatch", "--pathspec-from-file=-", "--pathspec-file-nul"],
    hide.join("\0"),
  );
  const commit = await git(["commit-tree", await git(["write-tree"]), "-m", "Start"]);
  await git(["pack-objects", "--revs", "--quiet", join(folder, "objects", "pack", "pack")], `${commit}\n`);
  await writeFile(join(folder, "HEAD"), `${commit}\n`);
}

/** Writes what `git init` would, which saves a process for every command. */
async function begin(
  tree: WorkTree,
  { root, index }: Part,
  head: string,
  more: Record<string, Buffer | string | undefined>,
): Promise<string> {
  const folder = join(root, ".git");
  for (const name of ["objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks", "info"])
    await mkdir(join(folder, name), { recursive: true });
  for (const [name, content] of Object.entries({ ...more, HEAD: `${head}\n`, config: configFor(tree, head) }))
    if (content !== undefined) await writeFile(join(folder, name), content);

  await copyFile(index, join(folder, "index"));
  for (const name of await readdir(dirname(index)))
    if (name.startsWith("sharedindex.")) await copyFile(join(dirname(index), name), join(folder, name));
  return folder;
}

function configFor({ gitFolder, excludeFile }: WorkTree, head: string): string {
  const isSha256 = head.length === 64;
  return [
    `[core]\nrepositoryformatversion = ${isSha256 ? 1 : 0}\nexcludesFile = ${JSON.stringify(excludeFile)}`,
    ...(isSha256 ? ["[extensions]\nobjectformat = sha256"] : []),
    "[user]\nname = Sixphase\nemail = sixphase@localhost",
    "[gc]\nauto = 0",
    `[filter "lfs"]\nprocess = ${JSON.stringify(lfsFilter(gitFolder))}\n`,
  ].join("\n");
}

function borrowing({ gitFolder }: WorkTree): Record<string, string> {
  return { "objects/info/alternates": `${join(gitFolder, "objects")}\n` };
}

function indexIn(folder: string): Record<string, string> {
  return { GIT_INDEX_FILE: join(folder, "index") };
}
