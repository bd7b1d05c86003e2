import { distance } from "fastest-levenshtein";
import { describeLookalikes, fold } from "./lookalikes.js";
import { linesOf, numbered } from "./text-file.js";

const LINES_COMPARED = 5;
const LINES_SEARCHED = 20_000;
const CHARACTERS_ALIGNED = 10_000;

/** Shows the part of a file that an edit most likely meant. */
export function describeNearMatch(text: string, wanted: string): string {
  const lines = linesOf(text);
  if (lines.length === 0) return "The file is empty.";
  const wantedLines = linesOf(wanted.trim());
  const probe = wantedLines.slice(0, LINES_COMPARED).map(squeeze);
  const squeezed = lines.slice(0, LINES_SEARCHED).map(squeeze);

  let best = { index: 0, score: -1 };
  squeezed.forEach((_, index) => {
    const score = probe.reduce((sum, line, step) => sum + similarity(line, squeezed[index + step] ?? ""), 0);
    if (score > best.score) best = { index, score };
  });

  const from = Math.max(0, best.index - 2);
  const excerpt = lines.slice(from, best.index + Math.min(wantedLines.length, 30) + 2);
  const onlySpacing = text.replace(/\s+/g, "").includes(wanted.replace(/\s+/g, ""));
  const candidate = lines.slice(from, best.index + wantedLines.length + 2).join("\n");
  const isShort = Math.max(candidate.length, wanted.length) < CHARACTERS_ALIGNED;
  return [
    ...(onlySpacing ? ["It differs only in whitespace."] : []),
    ...(isShort ? describeLookalikes(`${candidate}\n`, wanted, from + 1) : []),
    `The nearest text is:\n${numbered(excerpt, from + 1)}`,
  ].join(" ");
}

function similarity(wanted: string, line: string): number {
  if (wanted && line.includes(wanted)) return 1;
  return 1 - distance(wanted, line) / Math.max(wanted.length, line.length, 1);
}

function squeeze(line: string): string {
  return fold(line.slice(0, 400));
}
