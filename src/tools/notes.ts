const NAMES_SHOWN = 10;

/** A note on some files, or none if there are none. */
export function naming(lead: string, paths: readonly string[]): string[] {
  const others = paths.length > NAMES_SHOWN ? ` and ${paths.length - NAMES_SHOWN} more` : "";
  return paths.length > 0 ? [`${lead}: ${paths.slice(0, NAMES_SHOWN).join(", ")}${others}`] : [];
}

export function countingWithheld(count: number): string[] {
  return count > 0 ? [`The operator's rules withhold ${count} ${count === 1 ? "file" : "files"} here.`] : [];
}

/** In brackets, so that a note cannot pass for a path or a match. */
export function withNotes(lines: readonly string[], notes: readonly string[]): string {
  return [...lines, ...notes.map((note) => `[${note}]`)].join("\n");
}
