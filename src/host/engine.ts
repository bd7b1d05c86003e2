import { EventEmitter, setMaxListeners } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf, UserError } from "../errors.js";
import { WAKE } from "../loop/wait.js";
import { isRunId } from "../runs/id.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import type { DiskStorage } from "../storage/disk.js";
import { NewerFormatError } from "../storage/format.js";
import { lockState, type Release } from "../system/file-lock.js";
import type { Lazy } from "../system/lazy.js";
import { Entities } from "./entities.js";
import type { Functions, Log } from "./functions.js";
import { type Execution, Journal } from "./journal.js";
import { drive, type Runtime } from "./orchestration.js";

const RETRY_MS = 1000;
const RESCAN_MS = 2000;
const GIVES_UP_WITHIN_MS = 30_000;

/**
 * Runs orchestrations from a data folder that other processes may share. Each orchestration has at
 * most one owner, the process that holds its lock, so a run keeps the environment it was started in.
 */
export class Engine extends EventEmitter<{ stalled: [id: string, error: unknown] }> {
  readonly entities: Entities;
  readonly #runtime: Runtime;
  readonly #owned = new Map<string, { release: Release; driven: Promise<void> }>();
  readonly #closing = new AbortController();
  /** The orchestrations that the log has been told are left alone. */
  readonly #left = new Set<string>();
  readonly #stalled = new Set<string>();
  /** Which of the orchestrations that nobody is running this process takes on unasked. */
  #serves: ((id: string) => Promise<boolean>) | undefined;

  constructor(
    private readonly storage: DiskStorage,
    functions: Lazy<Functions>,
    private readonly log: Log,
    private readonly reasonToLeave: (id: string) => Promise<string | undefined>,
  ) {
    super();
    // Every orchestration that waits listens to it, and so does every caller that waits for one.
    setMaxListeners(0, this.closing, this);
    this.entities = new Entities(storage, functions);
    this.#runtime = {
      functions,
      entities: this.entities,
      log,
      closing: this.closing,
      runChild: (id, execution) => this.#runChild(id, execution),
    };
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Resolves once the start is on disk, to false if the id is in use. */
  async start(id: string, execution: Execution): Promise<boolean> {
    // The lock comes first, or a server sharing the folder could take the run for an orphan.
    const release = this.storage.tryLock(ownerKey(id));
    if (!release) return false;
    let isCreated = false;
    try {
      isCreated = await this.journal(id).create(execution);
      return isCreated;
    } finally {
      if (isCreated) this.#own(id, release);
      else release();
    }
  }

  /** Carries on with an orchestration, unless another process is doing so or this one cannot. Says whether this one is. */
  async adopt(id: string): Promise<boolean> {
    const reason = !this.#owned.has(id) && (await this.reasonToLeave(id));
    if (reason && !this.#left.has(id)) this.log(reason);
    if (reason) this.#left.add(id);
    const isFree = !reason && !this.#owned.has(id) && !this.closing.aborted;
    const release = isFree ? this.storage.tryLock(ownerKey(id)) : undefined;
    if (release) this.#own(id, release);
    return this.#owned.has(id);
  }

  /**
   * Takes on every unfinished orchestration now, and later those whose owner dies. One that its owner has paused stays so.
   * With `claims`, it takes on only those, and also from an owner that has closed, as one does when it is being replaced.
   */
  async serve(claims?: (id: string) => Promise<boolean>): Promise<string[]> {
    this.#serves = claims ?? (async () => true);
    const rescan = async (): Promise<void> => {
      for (const id of await this.orphans()) {
        const isDue = claims ? !this.#stalled.has(id) : lockState(this.#lockOf(id)) === "abandoned";
        if (isDue) await this.#adoptIfServed(id);
      }
    };
    const rescans = setInterval(
      () => rescan().catch((error) => this.log(messageOf(error))),
      RESCAN_MS,
    ).unref();
    this.closing.addEventListener("abort", () => clearInterval(rescans));
    const adopted: string[] = [];
    for (const id of await this.orphans()) if (await this.#adoptIfServed(id)) adopted.push(id);
    return adopted;
  }

  /** Resolves once every orchestration has been let go of, each between two of its steps. */
  async close(): Promise<void> {
    this.#closing.abort();
    while (this.#owned.size > 0) await Promise.all([...this.#owned.keys()].map((id) => this.settled(id)));
  }

  /** The unfinished orchestrations that no process is running. */
  async orphans(): Promise<string[]> {
    return (await Journal.unfinished(this.storage)).filter((id) => lockState(this.#lockOf(id)) !== "held");
  }

  async raise(id: string, name: string, input: string): Promise<boolean> {
    if (!(await this.journal(id).raise(name, input))) return false;
    await this.#adoptIfServed(id);
    return true;
  }

  /** What keeps an orchestration from going on. A process that is running one has its history in memory. */
  async damageOf(id: string): Promise<DamagedError | undefined> {
    try {
      await this.entities.read(`@inbox@${id}`);
      if (lockState(this.#lockOf(id)) !== "held") await this.journal(id).read();
    } catch (error) {
      if (error instanceof DamagedError) return named(id, error);
      if (!(error instanceof NewerFormatError)) throw error;
    }
    return undefined;
  }

  /** Takes a damaged history out of the way, once its owner, if it has one, has ended or given up. */
  async setAside(id: string): Promise<void> {
    const journal = this.journal(id);
    await journal.raise(WAKE, "{}");
    for (const deadline = Date.now() + GIVES_UP_WITHIN_MS; Date.now() < deadline; await sleep(50)) {
      const release = this.storage.tryLock(ownerKey(id));
      if (release) return journal.setAside().finally(release);
    }
    throw new UserError(
      `The history of ${id} is damaged, and a process is still working on it. Try again.`,
      409,
    );
  }

  journal(id: string): Journal {
    return new Journal(this.storage, id);
  }

  /** Resolves when this process has nothing more to do for the orchestration. */
  async settled(id: string): Promise<void> {
    await this.#owned.get(id)?.driven;
  }

  /** For a process that is about to exit on purpose. Everything it acknowledged is already on disk. */
  releaseAll(): void {
    for (const { release } of this.#owned.values()) release();
    this.#owned.clear();
  }

  async #adoptIfServed(id: string): Promise<boolean> {
    return Boolean(await this.#serves?.(id)) && this.adopt(id);
  }

  /** After a crash the child may be under way, here or elsewhere. One that had just ended finds its steps done. */
  async #runChild(id: string, execution: Execution): Promise<void> {
    const journal = this.journal(id);
    const exists = async (): Promise<boolean> => (await orDamage(journal.read())) !== undefined;
    while (!(await exists()) && !(await this.start(id, execution))) await this.#pause();
    for (let looks = 0; await exists(); looks++) {
      if (looks > 0) await this.#pause();
      // A damaged child is tried once, which names it. Then its parent waits for it to be restored or cancelled.
      if (looks > 0 && (await this.damageOf(id))) continue;
      if (await this.adopt(id)) await this.settled(id);
    }
  }

  #own(id: string, release: Release): void {
    const driven = this.#driveThroughFaults(id)
      .catch((error) => {
        if (this.closing.aborted && error?.name === "AbortError") return;
        this.log(
          error instanceof DamagedError
            ? named(id, error).message
            : `Run ${id} cannot go on, and has been left as it is: ${messageOf(error)}`,
        );
        this.#stalled.add(id);
        this.emit("stalled", id, error);
      })
      .finally(() => {
        if (this.#owned.delete(id)) release();
      });
    this.#owned.set(id, { release, driven });
  }

  /** A full disk is waited out. Starting over from the journal is safe, since it is what a restart does. */
  async #driveThroughFaults(id: string): Promise<void> {
    for (let faults = 0; ; faults++) {
      try {
        return await drive(this.journal(id), this.#runtime);
      } catch (error) {
        if (!hasCode(error, "ENOSPC", "EDQUOT", "EIO", "EMFILE", "ENFILE")) throw error;
        if (faults % 60 === 0) this.log(`Run ${id} is waiting for the disk: ${messageOf(error)}`);
        await this.#pause();
      }
    }
  }

  #pause(): Promise<void> {
    return sleep(RETRY_MS, undefined, { signal: this.closing });
  }

  #lockOf(id: string): string {
    return join(this.storage.root, ownerKey(id));
  }
}

/** A batch or an evaluation keeps nothing in its history that it needs. */
function named(id: string, damage: DamagedError): DamagedError {
  return isRunId(id)
    ? damage.of(
        `Run ${id}`,
        `End the run with "sixphase cancel ${id}", which keeps its work for "sixphase fork".`,
      )
    : damage.of(
        `The history of ${id}`,
        "Resuming starts a new one, and loses nothing.",
        `The command is: sixphase resume ${id}`,
      );
}

function ownerKey(id: string): string {
  return `engine/owners/${id}`;
}
