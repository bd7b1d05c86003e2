import { z } from "zod";
import { stamp, unstamp } from "../storage/format.js";
import type { Cursor, Storage } from "../storage/storage.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import { isRecent } from "../system/recent.js";

/** A call's worst case while it is in flight, and then what it cost. A later line replaces an earlier with its id. */
export const lineSchema = z.object({
  id: z.string(),
  usd: z.number().nonnegative(),
  /** When the hold was made. Absent once the call has settled. */
  held_at: z.number().optional(),
  /** The run that made the hold. Absent before format 6. */
  by: z.string().optional(),
  /** It is held for many calls of that run. Absent before format 8. */
  is_block: z.literal(true).optional(),
});
export type Line = z.infer<typeof lineSchema>;

/** The balance that a rebuilt ledger starts from. */
const openingSchema = z.object({ settled: z.number().nonnegative(), open: z.array(lineSchema) });
export type Opening = z.infer<typeof openingSchema>;

const recordSchema = z.union([lineSchema, openingSchema]);

/** A run, and what its own log says of each call and block that it began: the dollars, or null if they are not known. */
export interface Payer {
  id: string;
  charges: { byId: ReadonlyMap<string, number | null> };
}

export interface Balance {
  /** Dollars spent or held. */
  committed: number;
  /** The part of that which calls in flight and blocks in use hold, and will mostly give back. */
  inFlight: number;
}

/** A hold this old was left by a crash. The call may have been billed, so it stays, but nobody waits for it. */
const IN_FLIGHT_MS = 15 * 60_000;
/** A block is also held while its run's commands run. */
const BLOCK_IN_USE_MS = 2 * 3_600_000;

/** Spending that many runs share, on any number of machines. A conditional append makes each hold atomic. */
export class Ledger {
  readonly #open = new Map<string, Line>();
  readonly #mutex = new KeyedMutex();
  #settled = 0;
  #cursor: Cursor = 0;
  #isShared = true;

  constructor(
    private readonly storage: Storage,
    readonly key: string,
  ) {}

  /** How far it has read. */
  get end(): Cursor {
    return this.#cursor;
  }

  /** The dollars in open blocks, by the lines that it has read. */
  get inBlocks(): number {
    return [...this.#open.values()].reduce((sum, { usd, is_block }) => sum + (is_block ? usd : 0), 0);
  }

  /** Holds the `line` of what `decide` makes of the balance, if that has one. It may be asked more than once. */
  async hold<Decision extends { kind: string; line?: Line }>(
    decide: (balance: Balance) => Decision,
  ): Promise<Decision> {
    let decision!: Decision;
    await this.#append(() => {
      decision = decide(this.#balance());
      return decision.line && { ...decision.line, held_at: Date.now() };
    });
    return decision;
  }

  /** Makes the holds durable. A settlement need not be at once: until `reconcile`, the worst case stays. */
  sync(): Promise<void> {
    return this.storage.sync(this.key);
  }

  settle(id: string, usd: number): Promise<void> {
    return this.#append(() => (this.#open.has(id) ? { id, usd } : undefined));
  }

  /**
   * Settles the holds that a run's log has settled or never had, as a crash between the two logs leaves them.
   * The run must have no call under way. To save a read, it goes by the lines that it has seen so far.
   */
  async reconcile({ id: by, charges }: Payer): Promise<void> {
    if (this.#cursor === 0) await this.spent();
    for (const { id } of [...this.#open.values()].filter((line) => line.by === by)) {
      const usd = charges.byId.get(id);
      if (usd !== null) await this.settle(id, usd ?? 0);
    }
  }

  /** A run that has ended cannot reconcile again, so this reads every line, and leaves nothing unsynced. */
  async close(payer: Payer): Promise<void> {
    await this.spent();
    await this.reconcile(payer);
    if (this.#cursor !== 0) await this.sync();
  }

  /** Dollars for the calls that have settled. */
  async spent(): Promise<number> {
    await this.#append(() => undefined);
    return Number(this.#settled.toFixed(8));
  }

  async statement(): Promise<Opening> {
    await this.spent();
    return { settled: this.#settled, open: [...this.#open.values()] };
  }

  #append(next: () => Line | undefined): Promise<void> {
    return this.#mutex.run("log", async () => {
      // The append is conditional, so while nobody else has been writing, it is safe and cheaper not to read first.
      for (let reads = this.#isShared; ; reads = true) {
        if (reads) await this.#catchUp();
        const line = next();
        if (!line && reads) return;
        const cursor =
          line && (await this.storage.appendLog(this.key, this.#cursor, stamp(line), { isLazy: true }));
        if (!line || cursor === undefined) continue;
        this.#apply(line);
        this.#cursor = cursor;
        return;
      }
    });
  }

  async #catchUp(): Promise<void> {
    const { records, cursor } = await this.storage.readLog(this.key, this.#cursor);
    for (const record of records.map((one) => unstamp<Line | Opening>(this.key, one, recordSchema))) {
      if ("settled" in record) this.#settled += record.settled;
      for (const line of "settled" in record ? record.open : [record]) this.#apply(line);
    }
    this.#cursor = cursor;
    this.#isShared = records.length > 0;
  }

  #apply(line: Line): void {
    if (line.held_at !== undefined) this.#open.set(line.id, line);
    else if (this.#open.delete(line.id)) this.#settled += line.usd;
  }

  #balance(): Balance {
    const total = (lines: Line[]): number => lines.reduce((sum, { usd }) => sum + usd, 0);
    const open = [...this.#open.values()];
    const recent = open.filter(({ held_at = 0, is_block }) =>
      isRecent(held_at, is_block ? BLOCK_IN_USE_MS : IN_FLIGHT_MS),
    );
    return { committed: this.#settled + total(open), inFlight: total(recent) };
  }
}
