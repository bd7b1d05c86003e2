import { readFileSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { messageOf, UserError } from "../errors.js";
import { statIfExists } from "../system/files.js";
import { isRecord } from "../system/records.js";
import { check, describeProblem, type KeyPath } from "./problems.js";

export interface YamlFile {
  name: string;
  value: unknown;
  /** The line of the deepest key on `path` that this file has, and how deep that is. */
  locate(path: KeyPath): { line?: number; depth: number };
}

/** Config that is in no file, and so has no lines. */
export function layerOf(name: string, value: unknown): YamlFile {
  const depthOf = (node: unknown, [key, ...rest]: KeyPath): number =>
    key !== undefined && key in Object(node) ? 1 + depthOf(Object(node)[key], rest) : 0;
  return { name, value, locate: (path) => ({ depth: depthOf(value, path) }) };
}

/** Every run reads the config afresh, and it is nearly always the same. */
const parsed = new LRUCache<string, YamlFile>({ max: 64 });

export function parseYamlFile(name: string, bytes: Buffer): YamlFile {
  const key = `${name}\0${bytes.toString("latin1")}`;
  const file = parsed.get(key) ?? parseAfresh(name, bytes);
  parsed.set(key, file);
  return file;
}

function parseAfresh(name: string, bytes: Buffer): YamlFile {
  const lineCounter = new LineCounter();
  const text = withPlainSpacing(decode(bytes));
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);

  const [error] = document.errors;
  if (error) {
    const cause = text.trimStart().startsWith("```")
      ? "it is in a Markdown fence. Remove the ``` lines."
      : error.message;
    throw new UserError(`${name}:${lineAt(error.pos[0])}: not valid YAML: ${cause}`);
  }
  try {
    return { name, value: document.toJS() ?? {}, locate: (path) => locate(document, path, lineAt) };
  } catch (cause) {
    throw new UserError(`${name}: not valid YAML: ${messageOf(cause)}`);
  }
}

/** Merges the files, later over earlier, and blames a problem on the file and line it came from. */
export function parseLayers<T>(schema: z.ZodType<T>, files: readonly YamlFile[]): T {
  const merged = files.map((file) => file.value).reduce(merge, {});
  const result = check(schema, merged);
  if (result.ok) return result.value;

  const blamed = files
    .map((file) => ({ name: file.name, ...file.locate(result.problem.path) }))
    .reduce((best, next) => (next.depth >= best.depth ? next : best));
  const problem = describeProblem(result.problem);
  const given = result.problem.path.reduce<unknown>((value, key) => Object(value)[key], merged);
  const isQuotedNumber =
    typeof given === "string" && /^-?\d+(\.\d+)?$/.test(given) && /\bnumber\b/.test(result.problem.message);
  const advice = isQuotedNumber ? ` (write ${given} without quotes)` : "";
  throw new UserError(`${blamed.name}${blamed.line ? `:${blamed.line}` : ""}: ${problem}${advice}`);
}

/** Maps merge key by key, anything else is replaced, and a key left empty changes nothing. */
export function merge(base: unknown, override: unknown): unknown {
  if (!isRecord(override)) return override ?? base;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(override)) merged.set(key, merge(merged.get(key), value));
  return Object.fromEntries([...merged].filter(([, value]) => value !== undefined));
}

export function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString("hex");
  return new TextDecoder({ fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8").decode(bytes);
}

/**
 * The parser takes a lone CR for text, so a file that starts with a comment would be read as empty.
 * Web pages put no-break spaces in indentation and after keys. Those inside values are kept.
 */
function withPlainSpacing(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/^[ \u00A0]*(-[ \u00A0]+)*([\w.:/-]+:[ \u00A0]+)?/gm, (start) =>
      start.replaceAll("\u00A0", " "),
    );
}

function locate(
  document: Document,
  path: KeyPath,
  lineAt: (offset: number) => number,
): { line: number; depth: number } {
  let node: unknown = document.contents;
  let place = { line: 1, depth: 0 };
  for (const key of path) {
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const marker = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(marker) || !marker.range) break;
    place = { line: lineAt(marker.range[0]), depth: place.depth + 1 };
    node = pair ? pair.value : marker;
  }
  return place;
}

/** Synchronous, since a run's start looks for some thirty small files, and most do not exist. */
export function readConfigFile(path: string): Buffer | undefined {
  return statIfExists(path) && readFileSync(path);
}
