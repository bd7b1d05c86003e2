export interface Occurrence {
  value: string;
  start: number;
}

/**
 * Every place where one of the values stands in a text, in order, found in one pass. A search for
 * each value in turn would take minutes on a log or a dump that holds thousands of them.
 */
export function occurrences(text: string, values: readonly string[]): Occurrence[] {
  const wanted = new Set(values);
  if (wanted.size === 0) return [];
  const width = values.reduce((least, { length }) => Math.min(least, length), 8);
  const lengthsByPrefix = new Map<string, Set<number>>();
  for (const value of wanted) {
    const prefix = value.slice(0, width);
    lengthsByPrefix.set(prefix, (lengthsByPrefix.get(prefix) ?? new Set<number>()).add(value.length));
  }

  const found: Occurrence[] = [];
  for (let start = 0; start + width <= text.length; start++) {
    for (const length of lengthsByPrefix.get(text.slice(start, start + width)) ?? []) {
      const value = text.slice(start, start + length);
      if (wanted.has(value)) found.push({ value, start });
    }
  }
  return found;
}
