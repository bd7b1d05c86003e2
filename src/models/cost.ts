import type { Model, Price } from "../config/models.js";

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_input_tokens: number;
  cache_read_input_tokens: number;
}

/** The most that calls whose cost is not known can have used. */
export interface Hold {
  usd: number;
  tokens: number;
}

/** For estimates of text that the API has not counted yet. */
export const BYTES_PER_TOKEN = 3;

const MILLION = 1_000_000;

/** Dollars, or null for a model with no price. */
export function costOf(model: Model, usage: Usage): number | null {
  const { price } = model;
  if (!price) return null;
  const microdollars =
    usage.input_tokens * price.input +
    usage.output_tokens * price.output +
    usage.cache_creation_input_tokens * cacheWritePrice(price) +
    usage.cache_read_input_tokens * (price.cache_read ?? price.input * 0.1);
  return microdollars / MILLION;
}

/** The most that a call can cost: nothing is read from the cache, and the reply runs to its limit. */
export function worstCase(model: Model, inputTokens: number, outputTokens: number): number {
  const { price } = model;
  if (!price) return 0;
  const inputPrice = Math.max(price.input, cacheWritePrice(price));
  return (inputTokens * inputPrice + outputTokens * price.output) / MILLION;
}

/** The longest reply whose worst case fits in `dollars`. Negative if even the input does not. */
export function affordableOutput(model: Model, inputTokens: number, dollars: number): number {
  const left = dollars - worstCase(model, inputTokens, 0);
  if (!model.price?.output) return left >= 0 ? Number.POSITIVE_INFINITY : -1;
  return Math.floor((left * MILLION) / model.price.output);
}

export function totalTokens(usage: Usage): number {
  return (
    usage.input_tokens +
    usage.output_tokens +
    usage.cache_creation_input_tokens +
    usage.cache_read_input_tokens
  );
}

function cacheWritePrice(price: Price): number {
  return price.cache_write ?? price.input * 1.25;
}

/** Null if any part is unknown. */
export function totalCost(costs: readonly (number | null)[]): number | null {
  if (costs.includes(null)) return null;
  return Number(costs.reduce<number>((sum, cost) => sum + (cost ?? 0), 0).toFixed(8));
}
