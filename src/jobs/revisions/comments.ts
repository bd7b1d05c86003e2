// Puts comments on lines of a diff into a revision's words. The page imports this, so it must not load zod.

export const MOST_COMMENTS = 100;
export const LONGEST_CODE = 1500;

export interface Place {
  path: string;
  line?: number;
  is_removed?: boolean;
}

export function describePlace({ path, line, is_removed }: Place): string {
  // The agent or the repository chose the name, and it must not pass for the person's words.
  const name = /^[\p{L}\p{N}_./@+-]+$/u.test(path) ? path : JSON.stringify(path);
  return line ? `${name}, ${is_removed ? "removed line" : "line"} ${line}` : name;
}

export function wordsAbout(place: Place, text: string): string {
  return `About ${describePlace(place)}: ${text}`;
}
