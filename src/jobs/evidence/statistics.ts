/** For 95% confidence. */
const Z = 1.959964;
export const SIGNIFICANT_BELOW = 0.05;

/** Wilson's interval, which unlike the usual one stays honest for few trials and for rates near 0 or 1. */
export function confidenceInterval(successes: number, trials: number): [low: number, high: number] {
  if (trials === 0) return [0, 1];
  const rate = successes / trials;
  const centre = rate + Z ** 2 / (2 * trials);
  const spread = Z * Math.sqrt((rate * (1 - rate)) / trials + Z ** 2 / (4 * trials ** 2));
  const scale = 1 + Z ** 2 / trials;
  return [Math.max(0, (centre - spread) / scale), Math.min(1, (centre + spread) / scale)];
}

/** The chance of a split this uneven between two variants that are equally good. Ties are left out. */
export function signTest(wins: number, losses: number): number {
  const trials = wins + losses;
  // In logarithms, since 2 to the power of a thousand pairs overflows.
  let logTerm = -trials * Math.LN2;
  let tail = 0;
  for (let count = 0; count <= Math.min(wins, losses); count++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((trials - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    groups.set(keyOf(item), group);
    group.push(item);
  }
  return groups;
}
