import type { Block } from "../models/blocks.js";
import type { Hold } from "../models/cost.js";

/** What an entry of a run's log says to the shared ledgers. */
export interface Charging {
  /** A model call is about to start. A later entry releases the hold, when its cost is known. */
  hold?: Hold;
  /** The call's id on the shared ledgers, and with its release, what they were charged. Absent before format 6. */
  charge?: {
    id: string;
    usd: number | null;
    /** What they hold for a model with no price. */
    assumed?: number;
  };
  /** Every call from this entry's on draws on the block, until one closes it with null. Absent before format 8. */
  block?: Block | null;
}

export interface DrawnBlock extends Block {
  time: string;
  /** The worst case of each call that has drawn on it. */
  calls: Map<string, number>;
}

/** What the shared ledgers should have for a run, as its own log tells it. */
export class Charges {
  /** The dollars for each call and each block. Null is all that was held for it. */
  readonly byId = new Map<string, number | null>();
  readonly blocks: DrawnBlock[] = [];
  dearestCall = 0;
  /** What the ledgers held for each call to a model with no price. */
  readonly #assumed = new Map<string, number>();
  #open: DrawnBlock | undefined;

  get openBlock(): (Block & { left: number }) | undefined {
    return this.#open && { ...this.#open, left: this.#open.usd - this.#costOf(this.#open.calls) };
  }

  /** What the shared caps count for the calls to models with no price. */
  get assumedCost(): number {
    return this.#costOf(this.#assumed);
  }

  /** What the calls that drew on a block, and have ended, have cost. */
  spentFrom(blockId: string): number {
    const calls = this.blocks.find(({ id }) => id === blockId)?.calls.keys() ?? [];
    return [...calls].reduce((sum, id) => sum + (this.byId.get(id) ?? 0), 0);
  }

  apply({ hold, charge, block }: Charging, time: string): void {
    if (block) this.#openBlock({ ...block, time, calls: new Map() });
    if (block === null) this.#closeBlock();
    if (!charge) return;
    this.byId.set(charge.id, charge.usd);
    if (charge.assumed) this.#assumed.set(charge.id, charge.assumed);
    if (charge.usd !== null) return;
    const worstCase = charge.assumed ?? hold?.usd ?? 0;
    this.#open?.calls.set(charge.id, worstCase);
    this.dearestCall = Math.max(this.dearestCall, worstCase);
  }

  #openBlock(block: DrawnBlock): void {
    this.#open = block;
    this.blocks.push(block);
    this.byId.set(block.id, null);
  }

  #closeBlock(): void {
    if (this.#open) this.byId.set(this.#open.id, this.#costOf(this.#open.calls));
    this.#open = undefined;
  }

  #costOf(held: ReadonlyMap<string, number>): number {
    return [...held].reduce((sum, [id, worstCase]) => sum + (this.byId.get(id) ?? worstCase), 0);
  }
}
