import { createHash } from "node:crypto";
import type { ToolContext, ToolOutput } from "./tool.js";

/** `read_file` opens a stored output when its path starts with this. */
export const STORED_OUTPUT = "output://";

export const MOST_CHARACTERS = 30_000;
const LONGEST_LINE = 300;

/** How long one result may be, so that all of a reply's take under a third of the context budget. */
export function resultLimit(contextBudget: number, callsInReply: number): number {
  const share = (contextBudget * 0.9) / Math.max(2, callsInReply);
  return Math.floor(Math.max(4 * LONGEST_LINE, Math.min(MOST_CHARACTERS, share)));
}

/** Cuts a long result to a head and a tail, and says how to read what lies between. */
export async function cutToFit(
  { text, source }: ToolOutput,
  limit: number,
  { run, store }: Pick<ToolContext, "run" | "store">,
): Promise<string> {
  if (text.length <= limit) return text;

  let lines = text.split("\n");
  if (!source || lines.some((line) => line.length > limit / 3)) {
    // Long lines are folded, or a minified file could never be read a part at a time.
    lines = lines.flatMap((line) => line.match(new RegExp(`.{1,${LONGEST_LINE}}`, "gsu")) ?? [""]);
    const name = createHash("sha256").update(text).digest("hex").slice(0, 12);
    await store.saveArtifact(run.id, `outputs/${name}`, lines.join("\n"));
    source = { path: STORED_OUTPUT + name, firstLine: 1 };
  }

  const head = countThatFits(lines, limit * 0.55);
  const tail = countThatFits(lines.toReversed(), limit * 0.35);
  const page = Math.max(1, countThatFits(lines.slice(head, lines.length - tail), limit * 0.9));
  const next = JSON.stringify({ path: source.path, offset: source.firstLine + head, limit: page });
  return [
    ...lines.slice(0, head),
    `[… ${lines.length - head - tail} lines left out. To read on: read_file(${next}) …]`,
    ...lines.slice(lines.length - tail),
  ].join("\n");
}

function countThatFits(lines: readonly string[], room: number): number {
  const lineNumberWidth = 8;
  let used = 0;
  const count = lines.findIndex((line) => {
    used += line.length + lineNumberWidth;
    return used > room;
  });
  return count < 0 ? lines.length : count;
}
