import { mkdir, readdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Profile } from "../../config/repository.js";
import type { Settings } from "../../config/settings.js";
import { despiteModes, statIfExists } from "../../system/files.js";
import { type CommandOptions, type CommandResult, runProgram } from "../../system/run-program.js";
import { type Place, resolveInside } from "../commands/boundary.js";
import { changedPaths } from "../commands/command-changes.js";
import { runShell } from "../commands/shell.js";
import type { ShellCommand, ShellResult } from "../commands/shell-command.js";
import type { Git } from "../git/git.js";
import { type History, WorkspaceError } from "../git/history.js";
import type { Checkpoint, Owner } from "../git/owner.js";
import type { Edit } from "../git/tree-editor.js";
import { isVerbatim } from "../git/verbatim.js";
import { WorkTree } from "../git/work-tree.js";
import { type Installed, UNKNOWN, WIPED } from "../recipes/installed.js";
import { filesOf } from "../recipes/profile.js";
import { outputsOf, type Recipe, recipeFor } from "../recipes/recipe.js";
import type { Feeds } from "../registries/feeds.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { commandEnvironment } from "../sandbox/variables.js";
import type { SessionHost } from "../session/host.js";
import { Session } from "../session/session.js";
import type { EnvironmentCache } from "./environment-cache.js";
import { Unstaged } from "./unstaged.js";

/** What all the checkouts on a machine share. */
export interface Machine {
  settings: Settings;
  sandbox: Sandbox;
  cache: EnvironmentCache;
  sessions: SessionHost | undefined;
}

/** The files that the agent works on. */
export class Checkout extends WorkTree {
  /** Where commands run, if not on this machine. */
  readonly session: Session | undefined;
  readonly settings: Settings;
  readonly sandbox: Sandbox;
  readonly cache: EnvironmentCache;
  /** Never sees an index that is behind the last checkpoint. */
  override readonly git: Git = this.main.git.after(() => this.#unstaged.stageCheckpointed());

  /** The checkpoint that the files are known to match. Never trusted across a restart. */
  #matches: string | undefined;
  /** Set when something other than our own writes may have changed the files. */
  #isDisturbed = false;
  readonly #unstaged = new Unstaged(this.main, join(this.folder, "written"));
  /** As long as verbatim writes are all that has happened since the files matched a checkpoint. */
  #edits: { since: string; byPath: Map<string, Edit> } | undefined;
  readonly #feeds = new Map<string, Feeds>();
  readonly #recipes = new LRUCache<string, Recipe>({ max: 4 });

  constructor(
    folder: string,
    readonly history: History,
    private readonly owner: Pick<Owner, "source" | "passEnv">,
    private readonly submodulePaths: string[],
    { settings, sandbox, cache, sessions }: Machine,
  ) {
    super(folder);
    this.settings = settings;
    this.sandbox = sandbox;
    this.cache = cache;
    this.session = sessions && new Session(sessions, this);
  }

  isAt({ commit }: Checkpoint): boolean {
    return this.#matches === commit && !this.#isDisturbed;
  }

  resolve(path: string): Promise<Place> {
    return resolveInside(this.root, path);
  }

  async submodules(): Promise<string[]> {
    return this.submodulePaths;
  }

  /** Puts the files as they were at a checkpoint. Ignored files, such as installed packages, stay. */
  async restore({ commit }: Checkpoint): Promise<void> {
    this.#diverge();
    const isNew = await mkdir(this.root, { recursive: true });
    await despiteModes(this.root, () => this.#resetFiles(commit, Boolean(isNew)));
    await this.linkToGit(this.owner.source.commit);
    this.session?.cleanFirst();
    this.#match(commit);
    this.#isDisturbed = false;
  }

  /** Undoes what commands did to tracked files, and leaves what they built. */
  async undoEdits(): Promise<void> {
    const commit = this.#isDisturbed && this.#matches;
    if (commit) await despiteModes(this.root, () => this.resetTracked(commit));
  }

  async write(place: Place, content: Buffer): Promise<void> {
    const edits = this.#edits;
    if (!edits || !(await isVerbatim(this.root, place.relative, content))) {
      // How git stores a file depends on the attributes and the index, so it must see earlier edits under the old ones.
      await this.#unstaged.stageCheckpointed();
      return this.#writeFile(place, content);
    }
    const { absolute, relative: path } = place;
    const earlier = edits.byPath.get(path);
    const before = earlier ? earlier.before : statIfExists(absolute) && (await readFile(absolute));
    await this.#writeFile(place, content);
    edits.byPath.set(path, { path, before, after: content });
    // Put back only now, since a write that fails may leave anything in the file.
    this.#edits = edits;
  }

  /** The files that the next checkpoint would hold at a path, or below it. */
  async filesAt(path: string): Promise<string[]> {
    await this.#unstaged.stageAll();
    return this.git.list(["ls-files", "-z", "--", path]);
  }

  /** Takes paths that `filesAt` gave. */
  async remove(path: string): Promise<void> {
    this.#diverge();
    this.#unstaged.addRemoval(path);
    await rm(join(this.root, path), { force: true });
    await this.#removeEmptyFolders(dirname(path));
  }

  /** `to` must be vacant, and behind no symlink. */
  async move(from: string, to: string): Promise<void> {
    await this.#beforeWriting(to);
    await rename(join(this.root, from), join(this.root, to));
    await this.remove(from);
  }

  /** Goes back to an earlier checkpoint's files, as a change that the next checkpoint records. */
  async revertTo(earlier: Checkpoint): Promise<void> {
    await this.#unstaged.stageAll();
    await this.restore(earlier);
    this.#diverge();
  }

  /** Records what was written since `current`. Resolves to undefined if that changed nothing. */
  async checkpoint(current: Checkpoint): Promise<Checkpoint | undefined> {
    if (this.isAt(current)) return undefined;
    const saved = (await this.#saveEdits(current)) ?? (await this.#saveStaged(current));
    this.#match(saved.commit);
    return saved === current ? undefined : saved;
  }

  /** The tree that the next checkpoint would have. */
  async stagedTree(): Promise<string> {
    await this.#unstaged.stageAll();
    return this.git.text(["write-tree"]);
  }

  /** Runs a shell command. What it changes is lost at the next `restore`, unless it is kept and checkpointed. */
  async run(command: ShellCommand, signal: AbortSignal): Promise<ShellResult> {
    const { settings, sandbox, session } = this;
    const { source } = this.owner;
    if (sandbox.refusal) throw new WorkspaceError(sandbox.refusal);
    await this.#beforeCommand();
    if (session) {
      if (!this.#matches) throw new Error("A session can run a command only on a checkpoint.");
      return session.run(this.#matches, command, signal);
    }
    const { privateFiles = [] } = await this.feeds([]);
    const alsoHidden = [
      ...privateFiles,
      ...(source.kind === "folder" ? [source.repo] : []),
      ...(source.hidden ?? []),
    ];
    return runShell(command, {
      tree: this,
      head: source.commit,
      sandbox,
      env: settings.env,
      alsoHidden,
      signal,
    });
  }

  /** The machine's package settings. Each of the `toolchains` is also asked for its own default, which is slow. */
  async feeds(toolchains: readonly string[]): Promise<Feeds> {
    const { readFeeds } = await import("../registries/settings/read-feeds.js");
    const feeds = this.#feeds.get(String(toolchains)) ?? (await readFeeds(this.settings.env, toolchains));
    this.#feeds.set(String(toolchains), feeds);
    return feeds;
  }

  async isConfined(owner: Owner, signal: AbortSignal): Promise<boolean> {
    return this.session ? this.session.confines(owner, signal) : Boolean(this.sandbox.confine);
  }

  /** What the latest command changed. */
  async commandChanges(): Promise<{ paths: string[]; repositories: string[] }> {
    if (!this.session) return changedPaths(this);
    const { changed, repositories } = this.session.listing;
    return { paths: changed, repositories };
  }

  startingFiles(): Promise<string[]> {
    return this.history.files(this.owner.source.tree);
  }

  async recipe(profile: Profile, tree: string): Promise<Recipe> {
    const key = JSON.stringify([tree, profile.detection, profile.setup, profile.env]);
    const recipe =
      this.#recipes.get(key) ?? (await recipeFor(profile, await filesOf(this.history.git, tree)));
    this.#recipes.set(key, recipe);
    return recipe;
  }

  /** Undefined if nothing has ever been installed. */
  async installed(): Promise<Installed | undefined> {
    return this.session ? this.session.installed : this.readNote<Installed>("installed");
  }

  markInstalled({ key, inputs, packages }: Recipe): Promise<void> {
    return this.#mark({ key, inputs, packages, isWhole: true });
  }

  /** The recipe's packages are there, but not what its setup builds from the sources. */
  markUpdated(recipe: Recipe): Promise<void> {
    return this.markInstalled(
      recipe.rebuild === "all" || recipe.rebuild.length > 0 ? { ...recipe, key: UNKNOWN } : recipe,
    );
  }

  /** The environment stays usable, but is no recipe's. The packages of `tried` need not be tried again. */
  markChanging(tried?: Recipe): Promise<void> {
    return this.#mark({ ...WIPED, packages: tried?.packages ?? UNKNOWN, isWhole: true });
  }

  /** From here on, none of the files counts as installed or as checked out. */
  async disown(): Promise<void> {
    await this.#unstaged.stageCheckpointed();
    await this.#mark(WIPED);
    if (!this.session) this.#diverge();
  }

  override async wipe(): Promise<void> {
    await this.disown();
    if (!this.session) await super.wipe();
  }

  /** Leaves a checkpoint's files, and nothing that any command made. */
  async startAfresh(at: Checkpoint): Promise<void> {
    await this.wipe();
    await this.restore(at);
  }

  /** Checks out a commit around the untracked files of an environment. */
  async adoptFiles({ commit }: Checkpoint, recipe: Recipe): Promise<void> {
    await mkdir(this.root, { recursive: true });
    await this.resetTracked(commit);
    await this.ignoreUntracked(outputsOf(recipe));
  }

  /** Those that commands see. */
  override async ignoredFiles(): Promise<string[]> {
    return this.session?.listing.ignored ?? super.ignoredFiles();
  }

  /** Runs a command of the operator's, outside the sandbox. It is free to change the files. */
  async runHook(command: string, options: Omit<CommandOptions, "env">): Promise<CommandResult> {
    await this.#beforeCommand();
    const env = {
      ...commandEnvironment(this.settings.env, this.owner.passEnv),
      ...this.history.tag,
    };
    return runProgram(["/bin/sh", "-c", command], {
      ...options,
      env: { ...env, SIXPHASE_CHECKOUT: this.root },
    });
  }

  #mark(installed: Installed): Promise<void> {
    return this.session
      ? this.session.mark(this.#matches ?? this.owner.source.commit, installed)
      : this.writeNote("installed", installed);
  }

  #match(commit: string): void {
    this.#matches = commit;
    this.#edits = { since: commit, byPath: new Map() };
  }

  #diverge(): void {
    this.#matches = undefined;
    this.#edits = undefined;
  }

  /** Resolves to undefined where only git can tell what the files amount to. */
  async #saveEdits(current: Checkpoint): Promise<Checkpoint | undefined> {
    if (this.#edits?.since !== current.commit || this.#isDisturbed) return undefined;
    const saved = await this.history.saveEdits([...this.#edits.byPath.values()], current);
    if (saved) this.#unstaged.markCheckpointed();
    return saved;
  }

  async #saveStaged(current: Checkpoint): Promise<Checkpoint> {
    const tree = await this.stagedTree();
    return tree === current.tree ? current : this.history.save(tree, current);
  }

  /** A command's git reads the index, and the files that it changes must not be staged for ours. */
  async #beforeCommand(): Promise<void> {
    await this.#unstaged.stageCheckpointed();
    this.#isDisturbed = true;
  }

  async #writeFile({ absolute, relative }: Place, content: Buffer): Promise<void> {
    await this.#beforeWriting(relative);
    // Writing in place keeps the file's mode.
    await writeFile(absolute, content);
  }

  async #beforeWriting(path: string): Promise<void> {
    this.#diverge();
    await this.#unstaged.addWrite(path);
    const folder = dirname(join(this.root, path));
    if (!statIfExists(folder)?.isDirectory()) await mkdir(folder, { recursive: true });
  }

  async #removeEmptyFolders(folder: string): Promise<void> {
    if (folder === "." || (await readdir(join(this.root, folder))).length > 0) return;
    await rmdir(join(this.root, folder));
    await this.#removeEmptyFolders(dirname(folder));
  }

  async #resetFiles(commit: string, isNew: boolean): Promise<void> {
    await this.#unstaged.discard();
    await this.resetTracked(commit);
    if (!isNew) await this.removeUntracked();
  }
}
