import { EventEmitter } from "node:events";
import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages";
import { narrow } from "../config/narrowing.js";
import type { Workflow } from "../config/workflows.js";
import type { BlockHolder } from "../models/blocks.js";
import { DamagedError, foldStored } from "../storage/damage.js";
import { stamp, unstamp } from "../storage/format.js";
import type { AppendOptions, Cursor, Storage } from "../storage/storage.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import { inSlices } from "../system/time-slices.js";
import { Charges, type Charging } from "./charges.js";
import type { Delta, EventBody, RunEvent } from "./events.js";
import type { RunPlan } from "./plan.js";
import { Progress } from "./progress.js";
import { planOf } from "./role.js";
import { ENTRY_SHAPE } from "./shapes.js";
import type { RunSpec } from "./spec.js";
import { Transcript } from "./transcript.js";
import { upgradeEvent } from "./upgrade.js";

/** One atomic record in a run's log: some events, and the result of the step that caused them. */
export interface Entry extends Charging {
  /** Present when the entry must be written at most once. */
  key?: string;
  result?: unknown;
  iteration: number;
  events: (EventBody & { iteration?: number })[];
  /** The blocks behind this entry's `reply` event, with their signatures. */
  content?: ContentBlockParam[];
  /** Comes before this entry's own `hold`, which is then what the call may have cost besides. */
  released?: true;
}

/** Hears of events once, in the process that stored them. */
export type OnStored = (run: Run, events: readonly RunEvent[]) => void;

interface Meters {
  contextTokens: number;
  costUsd: number | null;
}

export type StoredEntry = Entry & { time: string };

/** A run as its log tells it, kept up to date by reading only what has been appended. */
export class Run {
  readonly events: RunEvent[] = [];
  readonly plan: RunPlan;
  readonly progress: Progress;
  readonly transcript: Transcript;
  readonly charges = new Charges();
  /** Tells readers in this process of news at once. Those elsewhere poll. */
  readonly live = new EventEmitter<{ change: []; delta: [Delta] }>().setMaxListeners(0);

  readonly #results = new Map<string, unknown>();
  readonly #meters = new Map<string, Meters>();
  readonly #mutex = new KeyedMutex();
  #cursor: Cursor = 0;
  /** Once set, this copy may have taken in half of an entry, and is of no more use. */
  #damage: DamagedError | undefined;

  constructor(
    private readonly storage: Storage,
    private readonly key: string,
    readonly spec: RunSpec,
    private readonly past: readonly StoredEntry[] = [],
    private readonly onStored?: OnStored,
  ) {
    this.plan = planOf(spec);
    this.progress = new Progress(spec);
    this.transcript = new Transcript(spec);
    this.#advance(
      past.map((entry) => ({
        ...entry,
        events: entry.events.map((event) => ({ ...event, inherited: true })),
      })),
      0,
    );
  }

  get id(): string {
    return this.spec.id;
  }

  /**
   * What the agent may do now: the pinned workflow, less what its skills have taken away. Checking and
   * publishing its work go by `spec.workflow`, so that no skill can switch those off.
   */
  get workflow(): Workflow {
    return this.progress.guidance.reduce(
      (wider, given) => (given.type === "skill" ? narrow(wider, given.permissions) : wider),
      this.spec.workflow,
    );
  }

  get block(): BlockHolder["block"] {
    return this.charges.openBlock;
  }

  get dearestCall(): number {
    return this.charges.dearestCall;
  }

  closeBlock(): Promise<void> {
    return this.append({ iteration: this.progress.iteration, events: [], block: null });
  }

  /** As they stood when a result was stored, or else as they stand now. */
  metersAt(key: string): Meters {
    return this.#meters.get(key) ?? { contextTokens: this.transcript.tokens, costUsd: this.progress.cost };
  }

  has(key: string): boolean {
    return this.#results.has(key);
  }

  resultOf(key: string): unknown {
    return this.#results.get(key);
  }

  /** The results of the parts of steps whose names start with `prefix`. */
  resultsOfParts(prefix: string): unknown[] {
    return [...this.#results].flatMap(([key, result]) => (key.includes(`:${prefix}`) ? [result] : []));
  }

  refresh(): Promise<void> {
    return this.#mutex.run("log", async () => {
      if (this.#damage) throw this.#damage;
      const { records, cursor } = await this.storage.readLog(this.key, this.#cursor);
      const entries = await this.#entriesIn(records);
      try {
        await inSlices(entries, (entry) => foldStored(this.key, () => this.#advance([entry], cursor)));
      } catch (error) {
        if (error instanceof DamagedError) this.#damage = error;
        throw error;
      }
    });
  }

  /** Every entry, inherited ones first, read afresh. */
  async entries(): Promise<StoredEntry[]> {
    const { records } = await this.storage.readLog(this.key, 0);
    return [...this.past, ...(await this.#entriesIn(records))];
  }

  /** Only a step may append, under the run's lock. A lazy entry must be one that the step could make again for free. */
  append(entry: Entry, { isLazy }: Pick<AppendOptions, "isLazy"> = {}): Promise<void> {
    return this.#mutex.run("log", async () => {
      if (this.#damage) throw this.#damage;
      if (entry.key !== undefined && this.has(entry.key)) return;
      const stored = { ...entry, time: new Date().toISOString() };
      const cursor = await this.storage.appendLog(this.key, this.#cursor, stamp(stored), {
        isSoleWriter: true,
        isLazy,
      });
      if (cursor === undefined) throw new Error(`Another worker is writing to run ${this.id}.`);
      const known = this.events.length;
      this.#advance([stored], cursor);
      this.onStored?.(this, this.events.slice(known));
    });
  }

  /** The embedded host waits for it before its history moves on, and reports a failure. Blob Storage needs none. */
  startSync(): void {
    this.storage.sync(this.key).catch(() => {});
  }

  /** Keeps a result under a key, with any notices that go with it. Only the first under a key is kept. */
  note(key: string | undefined, result?: unknown, notices: readonly string[] = []): Promise<void> {
    const events = notices.map((text) => ({ type: "notice" as const, text }));
    return this.append({ key, result, iteration: this.progress.iteration, events });
  }

  async endDelay(): Promise<void> {
    if (this.progress.delay)
      await this.append({ iteration: this.progress.iteration, events: [{ type: "resumed" }] });
  }

  /** Those since a phase last began or a tool last answered. */
  recentNotices(): string[] {
    const last = this.events.findLastIndex(({ type }) => type === "phase" || type === "tool_result");
    return this.events.slice(last + 1).flatMap((event) => (event.type === "notice" ? event.text : []));
  }

  async #entriesIn(records: readonly unknown[]): Promise<StoredEntry[]> {
    const entries: StoredEntry[] = [];
    await inSlices(records, (record) => entries.push(unstamp(this.key, record, ENTRY_SHAPE)));
    return entries;
  }

  #advance(entries: readonly StoredEntry[], cursor: Cursor): void {
    this.#cursor = cursor;
    for (const entry of entries) {
      const { key, result, iteration, time, events, content, hold, released } = entry;
      if (released) this.progress.holds.pop();
      if (hold) this.progress.holds.push(hold);
      this.charges.apply(entry, time);
      if (key !== undefined) this.#results.set(key, result);
      for (const body of events) {
        const event: RunEvent = { seq: this.events.length + 1, time, iteration, ...upgradeEvent(body) };
        this.events.push(event);
        this.progress.apply(event, content);
        this.transcript.apply(event, content);
      }
      if (key !== undefined)
        this.#meters.set(key, { contextTokens: this.transcript.tokens, costUsd: this.progress.cost });
    }
    if (entries.length > 0) this.live.emit("change");
  }
}
