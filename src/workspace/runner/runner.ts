import { constants } from "node:fs";
import { mkdir, open, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Settings } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import { despiteModes } from "../../system/files.js";
import { changedPaths } from "../commands/command-changes.js";
import { runShell } from "../commands/shell.js";
import { Git, WITHOUT_USER_CONFIG } from "../git/git.js";
import { lfsFolder } from "../git/lfs.js";
import { removeFolder, WorkTree } from "../git/work-tree.js";
import type { Installed } from "../recipes/installed.js";
import { bubblewrapInContainer } from "../sandbox/bubblewrap.js";
import { type Sandbox, trySandbox } from "../sandbox/sandbox.js";
import type { Done, Job, PackContents, Report, State } from "../session/protocol.js";
import { asNobody, handOver } from "./as-nobody.js";
import { collectChanges } from "./collect-changes.js";

interface Started {
  id: string;
  cancellation: AbortController;
  report: Promise<Report>;
}

const ADVICE =
  "Set SIXPHASE_SESSION_CONFINE (confineCommands) to false to run them with the session as their only wall. See Sixphase's docs/azure.md.";

/** Inside a session: keeps one run's files, and does one job on them at a time. */
export class Runner {
  readonly #tree: WorkTree;
  readonly #sandbox: Sandbox = { variables: {} };
  readonly #problem: string | undefined;
  readonly #commits: string[] = [];
  readonly #seen = new Set<string>();
  #installed: Installed | undefined;
  #latest: Started | undefined;

  constructor(
    folder: string,
    private readonly settings: Settings,
    private readonly isRoot: boolean,
  ) {
    this.#tree = new WorkTree(folder);
    if (settings.sandbox === "none") return;
    const found = isRoot ? sandboxForRoot(settings) : sandboxForUser(settings);
    if ("problem" in found) this.#problem = `${found.problem} ${ADVICE}`;
    else this.#sandbox = found;
  }

  get state(): Omit<State, "instance" | "revision"> {
    const isConfined = Boolean(this.#sandbox.confine);
    return { commits: this.#commits, installed: this.#installed, isConfined, problem: this.#problem };
  }

  async receivePack(id: string, offset: number, part: Buffer): Promise<void> {
    const file = await open(this.#packOf(id), constants.O_WRONLY | constants.O_CREAT);
    await file.write(part, 0, part.length, offset).finally(() => file.close());
  }

  /** A job that is still running was left by a host that died, and gives way. */
  start(id: string, job: Job): void {
    if (this.#problem) throw new Error(this.#problem);
    if (this.#seen.has(id)) return;
    this.#seen.add(id);
    const cancellation = new AbortController();
    const report = this.#stopLatest()
      .then(() => this.#perform(id, job, cancellation.signal))
      .catch((error): Report => ({ kind: "failed", reason: messageOf(error).slice(0, 2000) }));
    this.#latest = { id, cancellation, report };
  }

  reportOf(id: string): Promise<Report> | undefined {
    return this.#latest?.id === id ? this.#latest.report : undefined;
  }

  /** The request to start the job may yet arrive, late. */
  async stop(id: string): Promise<void> {
    this.#seen.add(id);
    if (this.#latest?.id === id) await this.#stopLatest();
  }

  async #stopLatest(): Promise<void> {
    this.#latest?.cancellation.abort();
    await this.#latest?.report;
  }

  async #perform(id: string, job: Job, signal: AbortSignal): Promise<Done> {
    const tree = this.#tree;
    const { commit, head, pack, installed, command } = job;
    if (pack) await this.#unpack(id, commit, pack);
    this.#installed = installed ?? this.#installed;
    if (installed?.isWhole === false) await tree.wipe();
    await mkdir(tree.root, { recursive: true });
    await despiteModes(tree.root, async () => {
      await tree.resetTracked(commit);
      if (job.clean) await tree.removeUntracked();
    });
    await tree.linkToGit(head);
    if (command && this.isRoot) await handOver(tree);

    const place = { tree, head, sandbox: this.#sandbox, env: this.settings.env, alsoHidden: [], signal };
    const result = command && (await runShell(command, place));
    const { paths, repositories } = command ? await changedPaths(tree) : { paths: [], repositories: [] };
    const isWanted = command?.purpose === "edit" || command?.purpose === "update";
    const changes = isWanted ? await collectChanges(tree, paths) : [];
    return {
      kind: "done",
      result,
      ignored: await tree.ignoredFiles(),
      changed: paths,
      repositories,
      changes,
    };
  }

  async #unpack(id: string, commit: string, { shallow, modules, lfs }: PackContents): Promise<void> {
    const { folder, gitFolder, parkedGit } = this.#tree;
    const git = new Git(folder, { ...WITHOUT_USER_CONFIG, GIT_DIR: gitFolder });
    if (this.#commits.length === 0) {
      // A sandbox that was suspended may start the runner again on its old disk, which nothing vouches for.
      await this.#tree.wipe();
      for (const path of [gitFolder, parkedGit]) await removeFolder(path);
      const format = commit.length === 64 ? "sha256" : "sha1";
      await git.text(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
      await git.text(["config", "core.bare", "false"]);
      if (shallow) await writeFile(join(gitFolder, "shallow"), shallow);
    }
    const pack = join(gitFolder, "objects", "pack", `pack-${id}.pack`);
    await rename(this.#packOf(id), pack);
    await git.text(["index-pack", pack]);
    this.#tree.modules = modules;
    if (lfs) {
      await mkdir(lfsFolder(gitFolder), { recursive: true });
      const env = { GIT_WORK_TREE: lfsFolder(gitFolder), GIT_INDEX_FILE: join(gitFolder, "lfs-index") };
      await git.text(["read-tree", "--reset", "-u", lfs], { env });
    }
    this.#commits.push(commit);
  }

  #packOf(id: string): string {
    return join(this.#tree.folder, `${id}.pack`);
  }
}

function sandboxForUser(settings: Settings): Sandbox | { problem: string } {
  const usual = trySandbox(settings);
  return "problem" in usual ? trySandbox(settings, bubblewrapInContainer) : usual;
}

function sandboxForRoot(settings: Settings): Sandbox | { problem: string } {
  const found = trySandbox(settings, asNobody);
  if (!("problem" in found)) return found;
  return {
    problem: `The runner must be root, and be allowed to make namespaces and mounts (${found.cause}).`,
  };
}
