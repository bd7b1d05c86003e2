import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { DamagedError, orDamage, unlessDamaged } from "../storage/damage.js";
import type { Storage } from "../storage/storage.js";
import { type Block, type BlockHolder, blockSize } from "./blocks.js";
import { dayOf, ledgerOn, type SharedCap } from "./caps.js";
import {
  affordableOutput,
  atKnownOrAssumedPrice,
  type Hold,
  totalTokens,
  type Usage,
  worstCase,
} from "./cost.js";
import { CurrentLedger } from "./current-ledger.js";
import type { Balance, Line, Opening, Payer } from "./ledger.js";
import { readableSpending } from "./rebuild-ledger.js";
import type { ModelRequest } from "./request.js";

export type Funding =
  | {
      kind: "funded";
      id: string;
      maxOutput: number;
      /** What the shared ledgers hold. */
      worstCase: number;
      /** Newly reserved. The run's log must have it, with the call. */
      block?: Block;
      /** Must have resolved before the call starts. */
      secure(): Promise<unknown>;
      settle(usd: number): Promise<void>;
    }
  | Refusal;

type Refusal =
  /** Calls in flight hold the money now, and are likely to give enough of it back. */
  { kind: "busy"; reason: string } | { kind: "refused"; reason: string; isShared?: true };

interface Held {
  kind: "held";
  current: CurrentLedger;
  line: Line;
  maxOutput: number;
}

/** A run's own caps, and how much of them it has used. */
export interface Allowance {
  max_cost_usd: number;
  max_total_tokens?: number;
  spent: number;
  usage: Usage;
  unconfirmed: Hold;
  payer?: Payer & BlockHolder;
}

/** A reply limited to less than this is unlikely to be worth its input. */
const LEAST_OUTPUT = 256;
/** While other calls hold money, it is better to wait for them than to cut a reply shorter than this. */
const COMFORTABLE_OUTPUT = 4096;
const LEDGERS_KEPT_IN_MEMORY = 32;

/** Lets a call start only if its worst case fits every cap, lowering its output limit where that helps. */
export class Budgets {
  readonly #ledgers = new LRUCache<string, CurrentLedger>({
    max: LEDGERS_KEPT_IN_MEMORY,
    memoMethod: (key) => new CurrentLedger(this.storage, key),
  });

  constructor(private readonly storage: Storage) {}

  async fund(request: ModelRequest, shared: readonly SharedCap[], own?: Allowance): Promise<Funding> {
    const maxOutput = own ? outputWithin(own, request) : request.maxOutput;
    if (typeof maxOutput === "string") return { kind: "refused", reason: maxOutput };
    const wanted = { ...request, model: atKnownOrAssumedPrice(request.model), maxOutput };
    const payer = own?.payer;
    const isCovered = (cap: SharedCap): boolean =>
      payer?.block?.ledger === ledgerOn(cap.ledger, Date.now()) &&
      payer.block.left >= worstCase(wanted.model, wanted.inputAtMost, maxOutput);
    const uncovered = shared.filter((cap) => !isCovered(cap));
    if (payer && uncovered.length === shared.length) await this.returnBlock(payer);
    return this.#hold(uncovered, wanted, own);
  }

  /** Returns what is left of a run's block, if it has one. The run must have no call under way. */
  async returnBlock(payer: Payer & BlockHolder): Promise<void> {
    const { block } = payer;
    if (!block) return;
    await payer.closeBlock();
    const usd = payer.charges.byId.get(block.id) ?? block.usd;
    await unlessDamaged(this.#ledger(block.ledger).use((ledger) => ledger.settle(block.id, usd)));
  }

  /** For a run that will make no more calls: leaves nothing of it on the ledgers that its own log lacks. */
  async close(shared: readonly SharedCap[], payer: Payer & BlockHolder): Promise<void> {
    await this.returnBlock(payer);
    await Promise.all(
      shared.map((cap) => unlessDamaged(this.#ledger(cap.ledger).use((ledger) => ledger.close(payer)))),
    );
  }

  /** What a ledger has settled, and the holds that it has open. */
  statement(key: string): Promise<Opening> {
    return this.#ledger(key).use((ledger) => ledger.statement());
  }

  async #hold(caps: readonly SharedCap[], request: ModelRequest, own?: Allowance): Promise<Funding> {
    const id = randomUUID();
    const payer = own?.payer;
    if (payer)
      for (const cap of caps)
        await unlessDamaged(this.#ledger(cap.ledger).use((ledger) => ledger.reconcile(payer)));

    let { maxOutput } = request;
    const held: Held[] = [];
    // Once a call is funded, damage loses nothing: mending finds the call in its run's log.
    const settle = async (lines: readonly Held[], usd: number): Promise<void> => {
      for (const { current, line } of lines)
        await unlessDamaged(current.use((ledger) => ledger.settle(line.id, usd)));
    };
    for (const cap of caps) {
      const result = await this.#holdOn(cap, id, { ...request, maxOutput }, own);
      if (result.kind !== "held") return settle(held, 0).then(() => result);
      held.push(result);
      maxOutput = result.maxOutput;
    }

    const forCall = held.filter(({ line }) => !line.is_block);
    const reserved = held.find(({ line }) => line.is_block);
    // Before the run's log has it, or a loss of power could leave the run drawing on a block that no ledger counts.
    await reserved?.current.sync();
    return {
      kind: "funded",
      id,
      maxOutput,
      worstCase: worstCase(request.model, request.inputAtMost, maxOutput),
      block: reserved && { id: reserved.line.id, ledger: reserved.current.key, usd: reserved.line.usd },
      secure: () => Promise.all(forCall.map(({ current }) => current.sync())),
      settle: (usd) => settle(forCall, usd),
    };
  }

  async #holdOn(cap: SharedCap, id: string, request: ModelRequest, own?: Allowance): Promise<Held | Refusal> {
    const current = this.#ledger(cap.ledger);
    const decided = await orDamage(
      current.use((ledger) =>
        ledger.hold(
          (balance) => findRefusal(cap, balance, request) ?? lineFor(cap, balance, id, request, own),
        ),
      ),
    );
    if (decided instanceof DamagedError)
      return {
        kind: "refused",
        isShared: true,
        reason: `The ${cap.name} cannot be checked. ${decided.message}`,
      };
    return decided.kind === "held" ? { ...decided, current } : decided;
  }

  /** For showing. Of a damaged ledger it is only what can still be read. */
  async spentFrom(key: string): Promise<number> {
    const spent = await unlessDamaged(this.#ledger(key).use((ledger) => ledger.spent()));
    return spent ?? readableSpending(this.storage, ledgerOn(key, Date.now()));
  }

  /** What a run's later calls can count on. Other runs may use up their blocks. */
  async leftOf(cap: SharedCap, { block }: Partial<BlockHolder> = {}): Promise<number> {
    const current = this.#ledger(cap.ledger);
    const taken = await unlessDamaged(
      current.use(async (ledger) => (await ledger.spent()) + ledger.inBlocks),
    );
    return taken === undefined ? 0 : cap.usd - taken + (block?.ledger === current.key ? block.left : 0);
  }

  /** Removes the daily ledgers of days that ended before `time`, and before today. */
  async forgetBefore(time: number): Promise<void> {
    const firstKept = dayOf(Math.min(time, Date.now() - 86_400_000));
    for (const name of (await this.storage.list("spend")).names) {
      if (name < firstKept) await this.storage.remove(`spend/${name}`);
    }
  }

  #ledger(key: string): CurrentLedger {
    return this.#ledgers.memo(ledgerOn(key, Date.now()));
  }
}

/** A call's own line, with its output cut to what the cap affords, or a block that it is the first to draw on. */
function lineFor(
  cap: SharedCap,
  { committed }: Balance,
  id: string,
  { model, inputAtMost, maxOutput: wanted }: ModelRequest,
  own: Allowance | undefined,
): Omit<Held, "current"> {
  const left = cap.usd - committed;
  const maxOutput = Math.min(wanted, affordableOutput(model, inputAtMost, left));
  const usd = worstCase(model, inputAtMost, maxOutput);
  const payer = own?.payer;
  const reserved = cap.inBlocks && payer && blockSize(usd, payer, left, dollarsLeft(own));
  const by = payer?.id;
  const line = reserved ? { id: randomUUID(), usd: reserved, by, is_block: true as const } : { id, usd, by };
  return { kind: "held", maxOutput, line };
}

function findRefusal(
  cap: SharedCap,
  { committed, inFlight }: Balance,
  request: ModelRequest,
): Refusal | undefined {
  const affordable = (dollars: number): number =>
    affordableOutput(request.model, request.inputAtMost, dollars);
  const left = cap.usd - committed;
  if (affordable(left) >= Math.min(request.maxOutput, inFlight > 0 ? COMFORTABLE_OUTPUT : LEAST_OUTPUT))
    return undefined;
  if (affordable(left + inFlight) >= LEAST_OUTPUT) {
    return { kind: "busy", reason: `Other calls in flight hold what is left of the ${cap.name}` };
  }
  const spent = `$${(committed - inFlight).toFixed(4)} of the $${cap.usd} ${cap.name} is spent`;
  return {
    kind: "refused",
    isShared: true,
    reason: `${spent}, and the next call might not fit. The setting is ${cap.setting}.`,
  };
}

/** The output limit that fits the run's own caps, or which of them is in the way. */
function outputWithin(own: Allowance, request: ModelRequest): number | string {
  const { max_cost_usd, max_total_tokens = Number.POSITIVE_INFINITY, spent, usage, unconfirmed } = own;
  const { model, inputAtMost } = request;

  const byCost = affordableOutput(model, inputAtMost, dollarsLeft(own));
  if (byCost < LEAST_OUTPUT) {
    const lost =
      unconfirmed.usd > 0 ? `, and up to $${unconfirmed.usd.toFixed(4)} more on interrupted calls` : "";
    const needed = worstCase(model, inputAtMost, LEAST_OUTPUT).toFixed(4);
    return `The run has spent $${spent.toFixed(4)} of its $${max_cost_usd} cap${lost}. The next call could cost $${needed}. Go on under a higher cap, or raise the workflow's max_cost_usd.`;
  }
  const used = totalTokens(usage) + unconfirmed.tokens;
  const byTokens = max_total_tokens - used - inputAtMost;
  if (byTokens < LEAST_OUTPUT) {
    return `The run has used ${used} of its ${max_total_tokens} tokens, and the next call might not fit. Raise max_total_tokens.`;
  }
  return Math.min(request.maxOutput, model.max_output_tokens, byCost, byTokens);
}

function dollarsLeft({ max_cost_usd, spent, unconfirmed }: Allowance): number {
  return max_cost_usd - spent - unconfirmed.usd;
}
