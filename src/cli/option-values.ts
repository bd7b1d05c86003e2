// Reading the values of options.

import { InvalidArgumentError } from "commander";
import { RIGHTS } from "../api/caller.js";
import { suggest, VARIANTS } from "../config/choices.js";
import type { Variant } from "../config/variants.js";

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function variants(text: string, earlier: Variant[] = []): Variant[] {
  return [...earlier, ...someOf(VARIANTS, text)];
}

export function rights(text: string, earlier: string[]): string[] {
  return [...earlier, ...someOf(RIGHTS, text)];
}

function someOf<Name extends string>(choices: readonly Name[], text: string): Name[] {
  return text.split(",").map((name) => {
    const found = choices.find((known) => known === name.trim());
    if (!found) throw new InvalidArgumentError(suggest(name, choices));
    return found;
  });
}

export function dollarAmount(text: string): number {
  const amount = Number(text.replace(/^\$/, ""));
  if (amount > 0 && Number.isFinite(amount)) return amount;
  throw new InvalidArgumentError("Give an amount above 0, such as 2.50.");
}

export function date(text: string): number {
  const time = /^\d{4}-\d\d-\d\d(T.+)?$/.test(text)
    ? Date.parse(/T[^Z+-]+$/.test(text) ? `${text}Z` : text)
    : Number.NaN;
  if (Number.isFinite(time)) return time;
  throw new InvalidArgumentError("Give a date such as 2026-01-31, or a time such as 2026-01-31T09:00.");
}

/** The reference shows `range` beside the option. */
export function wholeNumber(least: number, most: number): ((text: string) => number) & { range: string } {
  const range = `from ${least} to ${most}`;
  const parse = (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
  return Object.assign(parse, { range });
}
