import { mkdir, readdir, realpath, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Remotes } from "../config/remotes.js";
import type { Settings } from "../config/settings.js";
import { ifExists } from "../errors.js";
import { createdAt, isRunId } from "../runs/id.js";
import type { Run } from "../runs/run.js";
import type { RunStore } from "../runs/store.js";
import { Bursts } from "../system/bursts.js";
import { withLock } from "../system/file-lock.js";
import { killTagged } from "../system/processes.js";
import { Turns } from "../system/turns.js";
import { Checkout } from "./checkout.js";
import { fetchLfs } from "./contents/lfs.js";
import { fetchSubmodules, type Submodule } from "./contents/submodules.js";
import { EnvironmentCache } from "./environments/cache.js";
import { History, type Objects } from "./history.js";
import { ObjectCache } from "./object-cache.js";
import { findSandbox, type Sandbox } from "./sandbox/sandbox.js";
import { SessionPool } from "./session/pool.js";
import { releaseSession } from "./session/session.js";
import { type Inspection, inspectSource } from "./source.js";
import { removeFolder } from "./work-tree.js";

const SWEEP_EVERY_MS = 600_000;
/** A run that this store does not know may belong to another host that uses the same folder. */
const UNKNOWN_KEPT_MS = 7 * 86_400_000;

/** This machine's copies of runs' repositories. A warm copy is reused, and a missing one is rebuilt. */
export class Workspaces {
  readonly environments: EnvironmentCache;
  readonly #objects = new ObjectCache();
  readonly #inspections = new Bursts<Inspection>();
  readonly #checkouts = new Map<string, Checkout>();
  readonly #tidy = new Set<string>();
  readonly #turns = new Turns();
  readonly #pool: SessionPool | undefined;
  #sweptAt = Date.now();
  #sandbox: Sandbox | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly store: RunStore,
  ) {
    this.environments = new EnvironmentCache(join(settings.home, "environments"));
    if (settings.sessionPool) this.#pool = new SessionPool(settings.sessionPool, settings.env);
  }

  get sandbox(): Sandbox {
    this.#sandbox ??= findSandbox(this.settings);
    return this.#sandbox;
  }

  /** Where a new run would start. */
  inspect(repo: string, ref: string, remotes: Remotes): Promise<Inspection> {
    const { repos, env } = this.settings;
    const look = (): Promise<Inspection> =>
      inspectSource(repo, ref, repos, { remotes, env, objects: this.#objects });
    return this.#inspections.ask(JSON.stringify([repo, ref, remotes]), look);
  }

  /** The run's commits, without its files. Safe to use while the run is working. */
  async history(run: Run, signal?: AbortSignal): Promise<History> {
    const folder = await this.#folderOf(run.id);
    const history = new History(folder, run, this.store, this.settings.env);
    await this.#turns.take(run.id, () => withLock(`${folder}.lock`, () => history.catchUp(signal)));
    return history;
  }

  /** For reading the commit that a run starts at, which for a folder takes no copy. */
  async startingObjects(run: Run, signal: AbortSignal): Promise<Objects> {
    const { kind, repo } = run.spec.source;
    if (kind === "folder" && (await ifExists(stat(repo))))
      return { git: this.#objects.gitIn(repo), tag: { SIXPHASE_WORKSPACE: await this.#folderOf(run.id) } };

    return this.history(run, signal);
  }

  /** The run's files, exactly as its last recorded checkpoint has them. */
  async open(run: Run, signal: AbortSignal): Promise<Checkout> {
    const { checkpoint } = run.progress;
    const warm = this.#checkouts.get(run.id);
    if (warm?.isAt(checkpoint)) return warm;

    const folder = await this.#folderOf(run.id);
    if (!warm) this.#sweepNowAndThen();
    const history = await this.history(run, signal);
    const machine = {
      settings: this.settings,
      sandbox: this.sandbox,
      cache: this.environments,
      pool: this.#pool,
    };
    const checkout = warm ?? new Checkout(folder, history, run.spec, machine);
    if (!warm) checkout.modules = await fetchContents(checkout, run, signal);
    await checkout.restore(checkpoint);
    this.#checkouts.set(run.id, checkout);
    return checkout;
  }

  /** Clears away what a dead host, or a step that was cut short, left. Only a step may, since it has the run to itself. */
  async takeOver(id: string): Promise<void> {
    if (!this.#tidy.has(id)) await clearAfterCrash(await this.#folderOf(id));
    this.#tidy.add(id);
  }

  markInterrupted(id: string): void {
    this.#tidy.delete(id);
  }

  /** For a process that is about to exit. */
  stopCommands(): void {
    for (const { folder } of this.#checkouts.values()) killTagged(`SIXPHASE_WORKSPACE=${folder}`);
  }

  /** Stops the run's session, if it has one. */
  async release(run: Run): Promise<void> {
    if (this.#pool) await releaseSession(this.#pool, run);
  }

  async remove(id: string): Promise<void> {
    this.#checkouts.delete(id);
    this.#tidy.delete(id);
    const folder = await this.#folderOf(id);
    killTagged(`SIXPHASE_WORKSPACE=${folder}`);
    await removeFolder(folder);
  }

  /** Removes the copies of runs that have finished. Only the machine that ends a run removes its own at once. */
  async removeIdle(): Promise<void> {
    const names = (await ifExists(readdir(join(this.settings.home, "workspaces")))) ?? [];
    for (const id of names.filter(isRunId)) {
      const isIdle = await this.store.record(id).then(
        (record) => (record ? record.stop_reason !== null : createdAt(id) < Date.now() - UNKNOWN_KEPT_MS),
        () => false,
      );
      if (isIdle) await this.remove(id);
    }
  }

  #sweepNowAndThen(): void {
    if (Date.now() - this.#sweptAt < SWEEP_EVERY_MS) return;
    this.#sweptAt = Date.now();
    this.removeIdle().catch(() => {}); // What is left is tried again next time.
  }

  async #folderOf(id: string): Promise<string> {
    const parent = join(this.settings.home, "workspaces");
    await mkdir(parent, { recursive: true, mode: 0o700 });
    return join(await realpath(parent), id);
  }
}

/** Gets what the starting commit only points to, once for each copy, and resolves to the submodules that could be had. */
async function fetchContents(checkout: Checkout, run: Run, signal: AbortSignal): Promise<Submodule[]> {
  const known = await checkout.readNote<{ submodules: Submodule[] }>("contents");
  if (known) return known.submodules;
  const { history, settings } = checkout;
  const { source } = run.spec;
  const [{ submodules, notices }, more] = await Promise.all([
    fetchSubmodules({ history, source, allowed: settings.repos, signal }),
    fetchLfs(history, source, signal),
  ]);
  const events = [...notices, ...more].map((text) => ({ type: "notice" as const, text }));
  if (events.length > 0) await run.append({ key: "contents", iteration: run.progress.iteration, events });
  if (submodules.length > 0) await checkout.writeNote("contents", { submodules });
  return submodules;
}

/** A host that was killed can leave commands running, and git's lock files behind. */
async function clearAfterCrash(folder: string): Promise<void> {
  if (!(await ifExists(stat(folder)))) return;
  killTagged(`SIXPHASE_WORKSPACE=${folder}`);
  for (const place of [join(folder, "git"), join(folder, "git", "refs", "sixphase")]) {
    const locks = ((await ifExists(readdir(place))) ?? []).filter((name) => name.endsWith(".lock"));
    await Promise.all(locks.map((name) => rm(join(place, name), { force: true })));
  }
}
