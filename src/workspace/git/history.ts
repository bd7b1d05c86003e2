import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findRemote } from "../../config/remotes.js";
import { UserError } from "../../errors.js";
import { DamagedError } from "../../storage/damage.js";
import { ifExists } from "../../system/files.js";
import { makeCommit } from "./authorship.js";
import { bundleOf, isWholeBundle, packOf } from "./bundle.js";
import { accessTo } from "./credentials.js";
import { Git, GitError, WITHOUT_USER_CONFIG } from "./git.js";
import type { Location } from "./location.js";
import { checkpointCommit, formatOf, writeObject } from "./objects.js";
import type { Checkpoint, Owner, Owners } from "./owner.js";
import type { Tokens } from "./tokens.js";
import { type Edit, TreeEditor } from "./tree-editor.js";

/** A problem with the repository that trying again will not mend. */
export class WorkspaceError extends Error {}

export interface Change {
  path: string;
  status: "added" | "modified" | "deleted";
}

/** A way to read objects by their ids. */
export type Objects = Pick<History, "git" | "tag">;

const AS_WRITTEN = ["--no-ext-diff", "--no-textconv"];

/**
 * An owner's private copy of the repository's objects, and its checkpoints. The copy is only a cache:
 * each checkpoint is stored as a bundle of what it added, so any machine can build it again.
 */
export class History {
  readonly gitFolder: string;
  readonly git: Git;
  readonly #editor: TreeEditor;

  constructor(
    private readonly folder: string,
    private readonly owner: Owner,
    private readonly owners: Owners,
    private readonly tokens: Tokens,
  ) {
    this.gitFolder = join(folder, "git");
    this.git = new Git(folder, { ...WITHOUT_USER_CONFIG, ...this.tag, GIT_DIR: this.gitFolder });
    this.#editor = new TreeEditor(this.git);
  }

  /** Marks every process that works in this folder, so that any left by a crash can be found. */
  get tag(): { SIXPHASE_WORKSPACE: string } {
    return { SIXPHASE_WORKSPACE: this.folder };
  }

  /** Makes every recorded checkpoint available here. */
  async catchUp(signal?: AbortSignal): Promise<void> {
    const { id, source, commits } = this.owner;
    if (!(await ifExists(stat(this.gitFolder)))) await this.#create(signal);
    await this.receive(id, source.kind === "none" ? [source.commit, ...commits] : commits);
  }

  /** Makes commits that an owner has saved available here. It must have started from the same commit. */
  async receive(ownerId: string, commits: readonly string[]): Promise<void> {
    if (commits.length === 0) return;

    const answers = await this.git.text(["cat-file", "--batch-check"], { input: `${commits.join("\n")}\n` });
    for (const commit of commits.filter((id) => answers.includes(`${id} missing`))) {
      const bundle = await this.owners.bundle(ownerId, commit);
      if (!bundle) throw new WorkspaceError(`Checkpoint ${commit} is missing from the run store.`);
      const file = join(this.folder, "incoming.bundle");
      await writeFile(file, bundle);
      await this.git.text(["bundle", "unbundle", file]).catch((error) => {
        if (isWholeBundle(bundle)) throw error;
        throw new DamagedError(
          `runs/${ownerId}/checkpoints/${commit}.bundle`,
          "is not a whole bundle",
          `Run ${ownerId}`,
        );
      });
    }
  }

  /** Makes one more of the source's commits available here. */
  async fetch(commit: string, signal?: AbortSignal): Promise<void> {
    if (await hasCommit(this.git, commit)) return;
    await this.remote().text(["fetch", "--quiet", "--", this.owner.source.repo, commit], { signal });
  }

  /** Commits a tree on top of `parent`, and stores it durably. */
  async save(tree: string, parent: Checkpoint): Promise<Checkpoint> {
    const commit = checkpointCommit(tree, parent, this.owner.createdAt);
    await writeObject(this.gitFolder, commit);
    const pack = await this.git.bytes(
      ["pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet"],
      {
        input: `${commit.id}\n^${parent.commit}\n`,
      },
    );
    await this.owners.saveBundle(this.owner.id, commit.id, bundleOf(commit.id, parent.commit, pack));
    return { commit: commit.id, tree };
  }

  /**
   * Does what `save` would for the tree that the edits lead to, without starting git. Resolves to `parent` if they
   * change nothing, and to undefined if they do not start from its files.
   */
  async saveEdits(edits: readonly Edit[], parent: Checkpoint): Promise<Checkpoint | undefined> {
    const edited = await this.#editor.apply(parent.tree, edits);
    if (!edited) return undefined;
    if (edited.id === parent.tree) return parent;
    const { added } = edited;
    const commit = checkpointCommit(edited.id, parent, this.owner.createdAt);
    const bundle = bundleOf(commit.id, parent.commit, packOf([commit, ...added], formatOf(commit.id)));
    const writeObjects = async (): Promise<void> => {
      await Promise.all(added.map((object) => writeObject(this.gitFolder, object)));
      // Last, since `receive` takes a commit as proof of all that is in it.
      await writeObject(this.gitFolder, commit);
    };
    await Promise.all([writeObjects(), this.owners.saveBundle(this.owner.id, commit.id, bundle)]);
    return { commit: commit.id, tree: edited.id };
  }

  /** For a tree that is only to be checked out. The same arguments always give the same commit. */
  commit(tree: string, parent: string, message: string, date: string): Promise<string> {
    return makeCommit(this.git, { tree, parents: [parent], message, date });
  }

  patch(from: string, to: string): Promise<Buffer> {
    return this.git.bytes([
      "diff-tree",
      "-r",
      "--patch",
      "--binary",
      "--find-renames",
      ...AS_WRITTEN,
      from,
      to,
    ]);
  }

  async changes(from: string, to: string): Promise<Change[]> {
    const fields = await this.git.list(["diff-tree", "-r", "-z", "--name-status", from, to]);
    return fields.flatMap((letter, index): Change[] => {
      const status = letter === "A" ? "added" : letter === "D" ? "deleted" : "modified";
      return index % 2 === 0 ? [{ path: fields[index + 1] ?? "", status }] : [];
    });
  }

  files(tree: string): Promise<string[]> {
    return this.git.list(["ls-tree", "-r", "-z", "--name-only", tree]);
  }

  /** The regular files, each with its size in bytes. */
  async sizes(tree: string): Promise<{ path: string; size: number }[]> {
    return (await this.git.list(["ls-tree", "-r", "-l", "-z", tree])).flatMap((line) => {
      const [, size, path] = line.match(/^100\d+ blob \w+ +(\d+)\t(.*)$/s) ?? [];
      return path ? { path, size: Number(size) } : [];
    });
  }

  read(tree: string, path: string): Promise<Buffer> {
    return this.git.bytes(["cat-file", "blob", `${tree}:${path}`]);
  }

  /** A git that can reach the repository which the files came from, or another that it refers to. */
  remote(location?: Location): Git {
    return new Git(this.folder, { GIT_DIR: this.gitFolder }).with(() => this.#originEnvironment(location));
  }

  /** The token is only ever in the environment of these calls. They keep the user's git config, for its credentials. */
  async #originEnvironment(location?: Location): Promise<Record<string, string>> {
    const { source, remotes } = this.owner;
    const { repo, kind } = location ?? source;
    const remote = location ? findRemote(remotes, repo) : source.remote;
    try {
      return { ...this.tag, ...(await accessTo({ repo, kind, remote }, this.tokens)) };
    } catch (error) {
      throw error instanceof UserError ? new WorkspaceError(error.message) : error;
    }
  }

  async #create(signal?: AbortSignal): Promise<void> {
    const draft = join(this.folder, "cloning");
    await rm(draft, { recursive: true, force: true });
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    if (this.owner.source.kind === "none") await this.#initialise(draft);
    else await this.#clone(draft, signal);
    // Git has just written this file, so its form is known. Commands can read it, and need not learn the origin.
    const config = await readFile(join(draft, "config"), "utf8");
    await writeFile(
      join(draft, "config"),
      config.replace("bare = true", "bare = false").replace(/^\[remote .*\n(\t.*\n)*/gm, ""),
    );
    await rename(draft, this.gitFolder);
  }

  async #initialise(draft: string): Promise<void> {
    const git = new Git(this.folder, { ...WITHOUT_USER_CONFIG, ...this.tag });
    await git.text(["init", "--quiet", "--bare", "--template=", draft]);
  }

  async #clone(draft: string, signal?: AbortSignal): Promise<void> {
    const { repo, commit } = this.owner.source;
    if (await this.#isSourceGone()) await this.owners.restoreSource(this.owner.id);
    const env = await this.#originEnvironment();
    const git = new Git(draft, { ...env, GIT_DIR: draft });
    try {
      // Objects borrowed from another repository would be out of the sandbox's reach.
      const clone = ["clone", "--quiet", "--bare", "--dissociate", "--template=", "--", repo, draft];
      await new Git(this.folder, env).text(clone, { signal });
      // Most runs start at the tip of a branch, and then git need not be asked.
      const isTip = (await ifExists(readFile(join(draft, "packed-refs"))))?.includes(`\n${commit} `);
      if (!isTip && !(await hasCommit(git, commit)))
        await git.text(["fetch", "--quiet", "--", repo, commit], { signal });
    } catch (error) {
      if (!(error instanceof GitError) || !(await this.#isSourceGone())) throw error;
      throw new WorkspaceError(`Could not get commit ${commit} from ${repo}. ${error.message}`);
    }
  }

  async #isSourceGone(): Promise<boolean> {
    const { repo, kind } = this.owner.source;
    return kind === "folder" && !(await ifExists(stat(repo)));
  }
}

export async function hasCommit(git: Git, id: string): Promise<boolean> {
  return Boolean(await git.text(["rev-parse", "--quiet", "--verify", `${id}^{commit}`], { accept: [1] }));
}
