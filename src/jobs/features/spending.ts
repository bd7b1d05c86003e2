// A feature keeps its attempts from batch to batch, and a batch has paid for only some of them. The page imports this,
// so it must not load zod.

import type { AttemptRecord } from "./record.js";

/** Null stands for a model with no price. */
export interface Spending {
  own: number | null;
  earlier: number | null;
}

/** What this batch and earlier ones paid for these attempts. */
export function spendingOn(attempts: readonly AttemptRecord[]): Spending {
  const earlier = attempts.map(({ cost_usd, batch_cost_usd }) =>
    cost_usd === null ? (batch_cost_usd === null ? 0 : null) : cost_usd - (batch_cost_usd ?? 0),
  );
  return { own: sum(attempts.map(({ batch_cost_usd }) => batch_cost_usd)), earlier: sum(earlier) };
}

function sum(costs: readonly (number | null)[]): number | null {
  if (costs.includes(null)) return null;
  return Number(costs.reduce<number>((total, cost) => total + (cost ?? 0), 0).toFixed(8));
}
