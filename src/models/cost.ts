import type { Model } from "../config/models.js";

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_input_tokens: number;
  cache_read_input_tokens: number;
}

export const NO_USAGE: Readonly<Usage> = {
  input_tokens: 0,
  output_tokens: 0,
  cache_creation_input_tokens: 0,
  cache_read_input_tokens: 0,
};

/** The most that calls whose cost is not known can have used. */
export interface Hold {
  /** The amount in dollars. */
  usd: number;
  /** The amount in tokens. */
  tokens: number;
}

/** For estimates of text that the API has not counted yet. */
export const BYTES_PER_TOKEN = 3;

/** No model in the built-in models.yaml is dearer. */
export const ASSUMED_PRICE = { input: 10, output: 50 } as const;

const MILLION = 1_000_000;

/** Dollars, or null for a model with no price. */
export function costOf(model: Model, usage: Usage): number | null {
  const rates = ratesOf(model, totalTokens(usage) - usage.output_tokens);
  if (!rates) return null;
  const microdollars =
    usage.input_tokens * rates.input +
    usage.output_tokens * rates.output +
    usage.cache_creation_input_tokens * rates.cacheWrite +
    usage.cache_read_input_tokens * rates.cacheRead;
  return microdollars / MILLION;
}

/** The most that a call can cost: nothing is read from the cache, and the reply runs to its limit. */
export function worstCase(model: Model, inputTokens: number, outputTokens: number): number {
  const rates = ratesOf(model, inputTokens);
  if (!rates) return 0;
  return (inputTokens * Math.max(rates.input, rates.cacheWrite) + outputTokens * rates.output) / MILLION;
}

/** The longest reply whose worst case fits in `dollars`. Negative if even the input does not. */
export function affordableOutput(model: Model, inputTokens: number, dollars: number): number {
  const left = dollars - worstCase(model, inputTokens, 0);
  const output = ratesOf(model, inputTokens)?.output;
  if (!output) return left >= 0 ? Number.POSITIVE_INFINITY : -1;
  return Math.floor((left * MILLION) / output);
}

/** The model as it is priced in a request whose every breakpoint lasts an hour. */
export function atHourLongPrice(model: Model): Model {
  const { price } = model;
  return { ...model, price: price && { ...price, cache_write: price.cache_write_1h ?? price.input * 2 } };
}

/** The model as the shared caps count it. They have no limit in tokens that could stand in for a price. */
export function atKnownOrAssumedPrice(model: Model): Model {
  return model.price ? model : { ...model, price: ASSUMED_PRICE };
}

export function totalTokens(usage: Usage): number {
  return (
    usage.input_tokens +
    usage.output_tokens +
    usage.cache_creation_input_tokens +
    usage.cache_read_input_tokens
  );
}

/** Dollars for a million tokens. */
type Rates = Record<"input" | "output" | "cacheWrite" | "cacheRead", number>;

function ratesOf({ price }: Model, inputTokens: number): Rates | undefined {
  if (!price) return undefined;
  const { input, output, cache_write = input * 1.25, cache_read = input * 0.1, long_prompt } = price;
  const times = long_prompt && inputTokens > long_prompt.above ? long_prompt.times : 1;
  return {
    input: input * times,
    output: output * times,
    cacheWrite: cache_write * times,
    cacheRead: cache_read * times,
  };
}

/** Null if any part is unknown. */
export function totalCost(costs: readonly (number | null)[]): number | null {
  if (costs.includes(null)) return null;
  return Number(costs.reduce<number>((sum, cost) => sum + (cost ?? 0), 0).toFixed(8));
}
