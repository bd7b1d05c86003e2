import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Settings } from "../config/settings.js";
import { ifExists } from "../errors.js";
import type { Checkpoint } from "../runs/events.js";
import type { RunSpec } from "../runs/spec.js";
import { type Place, resolveInside } from "./boundary.js";
import { type CommandResult, runProgram } from "./command.js";
import { commandEnvironment } from "./environment.js";
import { Git, WITHOUT_USER_CONFIG } from "./git.js";
import type { History } from "./history.js";

/** The files that the agent works on. Git's own data is kept beside them, out of the agent's reach. */
export class Checkout {
  readonly root: string;
  readonly git: Git;

  /** The checkpoint that the files are known to match. Never trusted across a restart. */
  #matches: string | undefined;
  readonly #written = new Set<string>();
  #submodules: string[] | undefined;

  constructor(
    readonly folder: string,
    private readonly history: History,
    private readonly spec: RunSpec,
    private readonly settings: Settings,
  ) {
    this.root = join(folder, "files");
    const repository = { GIT_DIR: history.gitFolder, GIT_WORK_TREE: this.root };
    this.git = new Git(this.root, { ...WITHOUT_USER_CONFIG, ...history.tag, ...repository });
  }

  isAt({ commit }: Checkpoint): boolean {
    return this.#matches === commit;
  }

  resolve(path: string): Promise<Place> {
    return resolveInside(this.root, path);
  }

  async submodules(): Promise<string[]> {
    this.#submodules ??= (await this.git.list(["ls-tree", "-r", "-d", "-z", this.spec.source.tree]))
      .filter((line) => line.startsWith("160000"))
      .map((line) => line.slice(line.indexOf("\t") + 1));
    return this.#submodules;
  }

  /** Puts the files as they were at a checkpoint. Ignored files, such as installed packages, stay. */
  async restore({ commit }: Checkpoint): Promise<void> {
    this.#matches = undefined;
    this.#written.clear();
    await mkdir(this.root, { recursive: true });
    await this.#removeUnrecordedWrites();
    await this.git.text(["read-tree", "--reset", "-u", commit]);
    await this.git.text(["clean", "-ffdq"]);
    // So that a check which asks git about the repository gets sensible answers.
    await writeFile(join(this.history.gitFolder, "HEAD"), `${this.spec.source.commit}\n`);
    await rm(join(this.root, ".git"), { recursive: true, force: true });
    await writeFile(join(this.root, ".git"), `gitdir: ${this.history.gitFolder}\n`);
    this.#matches = commit;
  }

  async write(place: Place, content: Buffer): Promise<void> {
    this.#matches = undefined;
    this.#written.add(place.relative);
    await writeFile(this.#writeList, [...this.#written].join("\0"));
    await mkdir(join(place.absolute, ".."), { recursive: true });
    // Writing in place keeps the file's mode.
    await writeFile(place.absolute, content);
  }

  /** Goes back to an earlier checkpoint's files, as a change that the next checkpoint records. */
  async revertTo(earlier: Checkpoint): Promise<void> {
    await this.#stageWrites();
    await this.restore(earlier);
    this.#matches = undefined;
  }

  /** Records what was written since `current`. Resolves to undefined if that changed nothing. */
  async checkpoint(current: Checkpoint): Promise<Checkpoint | undefined> {
    if (this.isAt(current)) return undefined;
    await this.#stageWrites();
    const tree = await this.git.text(["write-tree"]);
    const saved = tree === current.tree ? undefined : await this.history.save(tree, current);
    this.#matches = (saved ?? current).commit;
    return saved;
  }

  /** Runs a shell command. Until the next `restore`, the files are not trusted to match a checkpoint. */
  run(command: string, signal: AbortSignal): Promise<CommandResult> {
    this.#matches = undefined;
    const { command_timeout_seconds, pass_env } = this.spec.workflow;
    return runProgram(["/bin/sh", "-c", command], {
      cwd: this.root,
      env: { ...commandEnvironment(this.settings.env, pass_env), ...this.history.tag },
      timeoutMs: command_timeout_seconds * 1000,
      signal,
    });
  }

  /** Has git ignore what `setup` installed, so that it is neither committed nor cleaned away. */
  async ignoreUntracked(): Promise<void> {
    const paths = await this.git.list(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]);
    const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}\n`);
    await mkdir(join(this.history.gitFolder, "info"), { recursive: true });
    await writeFile(join(this.history.gitFolder, "info", "exclude"), patterns.join(""));
  }

  /** Stages even ignored paths: the branch must hold every file that the checks passed with. */
  async #stageWrites(): Promise<void> {
    if (this.#written.size === 0) return;
    const input = [...this.#written].map((path) => `${path}\0`).join("");
    await this.git.text(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input });
    this.#written.clear();
    await rm(this.#writeList, { force: true });
  }

  /** `git clean` spares ignored paths, so a write to one that a crash left unrecorded is undone here. */
  async #removeUnrecordedWrites(): Promise<void> {
    const list = await ifExists(readFile(this.#writeList, "utf8"));
    for (const path of list?.split("\0").filter(Boolean) ?? []) {
      await ifExists(rm((await this.resolve(path)).absolute));
    }
    await rm(this.#writeList, { force: true });
  }

  get #writeList(): string {
    return join(this.folder, "written");
  }
}
