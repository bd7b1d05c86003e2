import { mkdir, readdir, readFile, realpath, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ServiceConfig } from "../../config/service.js";
import type { Settings } from "../../config/settings.js";
import { bootId } from "../../system/boot.js";
import { withLock } from "../../system/file-lock.js";
import { ifExists } from "../../system/files.js";
import { KeyedMutex } from "../../system/keyed-mutex.js";
import { killTagged } from "../../system/processes.js";
import { SingleFlight } from "../../system/single-flight.js";
import type { Git } from "../git/git.js";
import { History, type Objects } from "../git/history.js";
import { fetchLfs } from "../git/lfs.js";
import { ObjectCache } from "../git/object-cache.js";
import type { Owner, Owners } from "../git/owner.js";
import { fetchSubmodules, type Submodule } from "../git/submodules.js";
import type { Tokens } from "../git/tokens.js";
import { removeFolder } from "../git/work-tree.js";
import { findSandbox, type Sandbox } from "../sandbox/sandbox.js";
import { tokensOfIdentity } from "../session/azure-client.js";
import { SandboxGroup } from "../session/group.js";
import type { SessionHost } from "../session/host.js";
import { SessionPool } from "../session/pool.js";
import { releaseSession } from "../session/session.js";
import { Checkout } from "./checkout.js";
import { EnvironmentCache } from "./environment-cache.js";
import { type Inspection, inspectSource } from "./source.js";

const SWEEP_EVERY_MS = 600_000;
/** A file in each copy, that says during which start of the machine it was made. */
const BOOT = "boot";

/** This machine's copies of repositories, one for each owner. A warm copy is reused, and a missing one is rebuilt. */
export class Workspaces {
  readonly environments: EnvironmentCache;
  readonly #objects = new ObjectCache();
  readonly #inspections = new SingleFlight<Inspection>();
  readonly #checkouts = new Map<string, Checkout>();
  readonly #tidy = new Set<string>();
  readonly #mutex = new KeyedMutex();
  readonly #sessions: SessionHost | undefined;
  readonly #boot = bootId();
  #sweptAt = performance.now();
  #sandbox: Sandbox | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly owners: Owners,
    private readonly tokens: Tokens,
  ) {
    this.environments = new EnvironmentCache(join(settings.home, "environments"));
    this.#sessions = sessionHostFor(settings);
  }

  get sandbox(): Sandbox {
    this.#sandbox ??= findSandbox(this.settings);
    return this.#sandbox;
  }

  /** Where new work would start. */
  inspect(repo: string, ref: string, { remotes, commits }: ServiceConfig): Promise<Inspection> {
    const look = (): Promise<Inspection> =>
      inspectSource(repo, ref, this.settings.repos, {
        remotes,
        commits,
        tokens: this.tokens,
        objects: this.#objects,
      });
    return this.#inspections.share(JSON.stringify([repo, ref, remotes, commits]), look);
  }

  /** An owner's commits, without its files, for one of its own steps. */
  history(owner: Owner, signal?: AbortSignal): Promise<History> {
    return this.withHistory(owner, async (history) => history, signal);
  }

  /** The same for anyone else. The owner may end at any moment, and its copy is not removed during `read`. */
  async withHistory<T>(
    owner: Owner,
    read: (history: History) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const folder = await this.#folderOf(owner.id);
    const history = new History(folder, owner, this.owners, this.tokens);
    return this.#exclusive(folder, async () => {
      if (await mkdir(folder, { recursive: true, mode: 0o700 }))
        await writeFile(join(folder, BOOT), this.#boot);
      await history.catchUp(signal);
      return read(history);
    });
  }

  /** For reading the commit that an owner starts at, which for a folder takes no copy. */
  async startingObjects(owner: Owner, signal: AbortSignal): Promise<Objects> {
    const { kind, repo } = owner.source;
    if (kind === "folder" && (await ifExists(stat(repo))))
      return { git: this.#objects.gitIn(repo), tag: await this.tagOf(owner.id) };

    return this.history(owner, signal);
  }

  /** Marks every process that works for an owner, so that any left by a crash can be found. */
  async tagOf(id: string): Promise<Objects["tag"]> {
    return { SIXPHASE_WORKSPACE: await this.#folderOf(id) };
  }

  /** An owner's files, exactly as its last recorded checkpoint has them. */
  async open(owner: Owner, signal: AbortSignal): Promise<Checkout> {
    const { checkpoint } = owner;
    const warm = this.#checkouts.get(owner.id);
    if (warm?.isAt(checkpoint)) return warm;

    if (!warm) this.#sweepNowAndThen();
    const history = await this.history(owner, signal);
    const checkout = warm ?? (await this.#create(history, owner, signal));
    await checkout.restore(checkpoint);
    this.#checkouts.set(owner.id, checkout);
    return checkout;
  }

  /** Clears away what a dead host, or a step that was cut short, left. Only a step may, since it has the workspace to itself. */
  async takeOver(id: string): Promise<void> {
    if (this.#tidy.has(id)) return;
    const folder = await this.#folderOf(id);
    if (await ifExists(stat(folder))) {
      await clearAfterCrash(folder);
      await this.#exclusive(folder, () => this.#dropIfFromEarlierBoot(id, folder));
    }
    this.#tidy.add(id);
  }

  markInterrupted(id: string): void {
    this.#tidy.delete(id);
  }

  /** For a process that is about to exit. */
  stopCommands(): void {
    for (const { folder } of this.#checkouts.values()) killTagged(`SIXPHASE_WORKSPACE=${folder}`);
  }

  /** Stops an owner's session, if it has one. */
  async release(owner: Owner): Promise<void> {
    if (this.#sessions) await releaseSession(this.#sessions, owner);
  }

  /** Stops the sessions that ended owners have left behind, and resolves to those owners. */
  async sweepSessions(): Promise<string[]> {
    return (await this.#sessions?.sweep((id) => this.owners.isIdle(id))) ?? [];
  }

  async remove(id: string): Promise<void> {
    this.#checkouts.delete(id);
    this.#tidy.delete(id);
    const folder = await this.#folderOf(id);
    await this.#exclusive(folder, async () => {
      killTagged(`SIXPHASE_WORKSPACE=${folder}`);
      await removeFolder(folder);
    });
  }

  /** Removes the copies that are no longer needed. Only the machine on which the work ends removes its own at once. */
  async removeIdle(): Promise<void> {
    const names = (await ifExists(readdir(join(this.settings.home, "workspaces")))) ?? [];
    for (const id of names) if (await this.owners.isIdle(id)) await this.remove(id);
  }

  async #create(history: History, owner: Owner, signal: AbortSignal): Promise<Checkout> {
    const { settings, sandbox, environments: cache } = this;
    const { git } = await this.startingObjects(owner, signal);
    const { tree } = owner.source;
    // The source may have dropped the commit since the copy was made.
    const pointers = await pointersIn(git, tree).catch(() => pointersIn(history.git, tree));
    const folder = await this.#folderOf(owner.id);
    const machine = { settings, sandbox, cache, sessions: this.#sessions };
    const checkout = new Checkout(folder, history, owner, pointers.submodules, machine);
    if (pointers.submodules.length > 0 || pointers.mayUseLfs)
      checkout.modules = await fetchContents(checkout, owner, signal);
    return checkout;
  }

  /** Nothing in a copy is synced, so after a loss of power any file of it may be empty or missing. */
  async #dropIfFromEarlierBoot(id: string, folder: string): Promise<void> {
    if ((await ifExists(readFile(join(folder, BOOT), "utf8"))) === this.#boot) return;
    this.#checkouts.delete(id);
    await removeFolder(folder);
  }

  #exclusive<T>(folder: string, work: () => Promise<T>): Promise<T> {
    return this.#mutex.run(folder, () => withLock(`${folder}.lock`, work));
  }

  #sweepNowAndThen(): void {
    if (performance.now() - this.#sweptAt < SWEEP_EVERY_MS) return;
    this.#sweptAt = performance.now();
    this.removeIdle().catch(() => {}); // What is left is tried again next time.
  }

  async #folderOf(id: string): Promise<string> {
    const parent = join(this.settings.home, "workspaces");
    await mkdir(parent, { recursive: true, mode: 0o700 });
    return join(await realpath(parent), id);
  }
}

function sessionHostFor({ sessionPool, sandboxGroup, env }: Settings): SessionHost | undefined {
  if (sandboxGroup) return new SandboxGroup(sandboxGroup, tokensOfIdentity(env));
  return sessionPool ? new SessionPool(sessionPool, tokensOfIdentity(env)) : undefined;
}

/** Where a tree may point to content outside it. A run has made this listing already, so it is remembered. */
async function pointersIn(git: Git, tree: string): Promise<{ submodules: string[]; mayUseLfs: boolean }> {
  const lines = await git.list(["ls-tree", "-r", "-z", tree]);
  return {
    submodules: lines
      .filter((line) => line.startsWith("160000"))
      .map((line) => line.slice(line.indexOf("\t") + 1)),
    mayUseLfs: lines.some((line) => line.endsWith(".gitattributes")),
  };
}

/** Gets what the starting commit only points to, once for each copy, and resolves to the submodules that could be had. */
async function fetchContents(checkout: Checkout, owner: Owner, signal: AbortSignal): Promise<Submodule[]> {
  const known = await checkout.readNote<{ submodules: Submodule[] }>("contents");
  if (known) return known.submodules;
  const { history, settings } = checkout;
  const { source, journal } = owner;
  const [{ submodules, notices }, more] = await Promise.all([
    fetchSubmodules({ history, source, allowed: settings.repos, signal }),
    fetchLfs(history, source, signal),
  ]);
  if (notices.length + more.length > 0) await journal.note("contents", undefined, [...notices, ...more]);
  if (submodules.length > 0) await checkout.writeNote("contents", { submodules });
  return submodules;
}

/** A host that was killed can leave commands running, and git's lock files behind. */
async function clearAfterCrash(folder: string): Promise<void> {
  killTagged(`SIXPHASE_WORKSPACE=${folder}`);
  for (const place of [join(folder, "git"), join(folder, "git", "refs", "sixphase")]) {
    const locks = ((await ifExists(readdir(place))) ?? []).filter((name) => name.endsWith(".lock"));
    await Promise.all(locks.map((name) => rm(join(place, name), { force: true })));
  }
}
