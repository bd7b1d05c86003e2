import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { REDACTED } from "../safety/guards/secrets.js";
import type { Grep, Match } from "./grep.js";
import { naming } from "./notes.js";
import { linesOf } from "./text-file.js";
import type { ToolContext } from "./tool.js";

export interface Sniffed {
  path: string;
  size: number;
  kind: "text" | "utf16" | "binary" | "unreadable";
}

const MOST_CHARACTERS = 1024 * 1024;
const LARGE_FILE_BYTES = 128 * 1024;
const MOST_BYTES_AT_ONCE = 8 * 1024 * 1024;
const MOST_FROM_A_LARGE_FILE = 200 * 1024;
const SMALL_FILES_AT_ONCE = 48;
const LONGEST_MATCH = 300;
const COULD_BE_KEY = /[A-Za-z0-9+/]{40}|=["'\\n\s]*$/;
/** Longer than any secret, so that one in view is seen whole. */
const AROUND_A_MATCH = 12_000;

/** What a file is, by git's own test: a NUL near its start makes it binary. */
export async function sniff(path: string, { checkout }: ToolContext): Promise<Sniffed> {
  const file = await open(join(checkout.root, path)).catch(() => undefined);
  if (!file) return { path, size: 0, kind: "unreadable" };
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(8000));
    const start = buffer.subarray(0, bytesRead);
    const isUtf16 = start[0] === 0xff && start[1] === 0xfe;
    return {
      path,
      size: (await file.stat()).size,
      kind: isUtf16 ? "utf16" : start.includes(0) ? "binary" : "text",
    };
  } finally {
    await file.close();
  }
}

/** The lines that match in files that are known to. Small files go first, so that a bundle cannot crowd them out. */
export async function showMatches(
  grep: Grep,
  pattern: readonly string[],
  files: readonly Sniffed[],
  context: ToolContext,
): Promise<{ lines: string[]; notes: string[] }> {
  const small = files.flatMap(({ path, size }) => (size <= LARGE_FILE_BYTES ? path : []));
  const groups: string[][] = [];
  while (small.length > 0) groups.push(small.splice(0, SMALL_FILES_AT_ONCE));
  const large = new Set(files.flatMap(({ path, size }) => (size > LARGE_FILE_BYTES ? path : [])));

  const kept: Match[] = [];
  const cut = new Set<string>();
  let room = MOST_CHARACTERS;
  for (const group of [...groups, ...[...large].map((path) => [path])]) {
    const found =
      room > 0 ? await grep.lines(pattern, group, MOST_BYTES_AT_ONCE) : { matches: [], isCut: true };
    if (found.isCut) for (const path of group) cut.add(path);
    const floor = large.has(group[0] ?? "") ? Math.max(0, room - MOST_FROM_A_LARGE_FILE) : 0;
    for (const match of found.matches.map((one) => narrowed(one, AROUND_A_MATCH))) {
      if (room <= floor) cut.add(match.file);
      else {
        kept.push(match);
        room -= match.file.length + match.text.length;
      }
    }
  }
  kept.sort((a, b) => (a.file < b.file ? -1 : Number(a.file > b.file)));
  const notes = naming("There are more matches. Narrow the query or the path. They are in", [...cut]);
  return { lines: await withoutSecrets(kept, context), notes };
}

function narrowed(match: Match, reach: number): Match {
  const start = Math.max(0, match.at - reach);
  return { ...match, at: match.at - start, text: match.text.slice(start, match.at + reach) };
}

/** One line of a private key does not look like a secret, so a line that could be one is taken from the redacted file. */
async function withoutSecrets(
  matches: readonly Match[],
  { checkout, secrets }: ToolContext,
): Promise<string[]> {
  const redactedFiles = new Map<string, string[]>();
  const isWhole = (text: string): boolean => text.length < AROUND_A_MATCH;
  for (const { file, text } of matches) {
    if (redactedFiles.has(file) || !isWhole(text) || !COULD_BE_KEY.test(text.slice(0, 4000))) continue;
    redactedFiles.set(file, linesOf(secrets.redact(await readFile(join(checkout.root, file), "utf8"))));
  }
  const texts = matches.map(
    ({ file, line, text }) => (isWhole(text) && redactedFiles.get(file)?.[line - 1]) || text,
  );
  const redacted = secrets.redact(texts.join("\n")).split("\n");
  return matches.map(
    (match, index) => `${match.file}:${match.line}:${excerpt(match, redacted[index] ?? "")}`,
  );
}

/** The part of a long line that holds the match. */
function excerpt({ text, at }: Match, redacted: string): string {
  const line = redacted.trimEnd();
  if (line.length <= LONGEST_MATCH) return line;
  const moved = redacted === text ? at : line.indexOf(text.slice(at, at + 20));
  const start = Math.max(0, (moved < 0 ? line.indexOf(REDACTED) : moved) - LONGEST_MATCH / 3);
  const end = start + LONGEST_MATCH;
  return `${start > 0 ? "…" : ""}${line.slice(start, end).toWellFormed()}${end < line.length ? "…" : ""}`;
}
