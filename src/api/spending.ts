// What today has cost so far.

import { DAILY_LEDGER, dayOf, ledgerOn } from "../models/caps.js";
import type { Line } from "../models/ledger.js";
import type { RunStore } from "../runs/store.js";
import { Unreadable } from "../storage/unreadable.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";

const RUNS_AT_A_TIME = 50;

export const getSpending = handle(
  ROUTES.getSpending,
  ["store", "budgets", "loadConfig"],
  async (_input, { store, budgets, loadConfig }) => {
    const now = Date.now();
    const day = dayOf(now);
    const cap = (await loadConfig()).service.daily_cost_usd;
    if (cap === false)
      return { day, spent_usd: total(await costsOfRunsFrom(day, store)), held_usd: 0, cap_usd: null };

    const { settled, open } = await budgets.statement(ledgerOn(DAILY_LEDGER, now));
    const drawn = total(await Promise.all(open.map((line) => drawnFrom(line, store))));
    const held_usd = total([...open.map(({ usd }) => usd), -drawn]);
    return { day, spent_usd: total([settled, drawn]), held_usd, cap_usd: cap };
  },
);

/** Until a block is closed, only its run's log knows how much of it has been spent. */
async function drawnFrom({ id, by, is_block }: Line, store: RunStore): Promise<number> {
  const run = is_block && by ? await new Unreadable().skip(store.find(by)) : undefined;
  return run?.charges.spentFrom(id) ?? 0;
}

async function costsOfRunsFrom(day: string, store: RunStore): Promise<number[]> {
  const costs: number[] = [];
  let from: string | undefined;
  do {
    const { runs, next } = await store.list({ limit: RUNS_AT_A_TIME, from });
    const today = runs.filter(({ created_at }) => created_at >= day);
    // A parent's cost has that of its children.
    costs.push(...today.map(({ parent_id, cost_usd }) => (parent_id ? 0 : (cost_usd ?? 0))));
    from = today.length === runs.length ? next : undefined;
  } while (from);
  return costs;
}

function total(amounts: readonly number[]): number {
  return Number(amounts.reduce((sum, amount) => sum + amount, 0).toFixed(8));
}
