import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { messageOf, UserError } from "../errors.js";
import { check, describeProblem, type KeyPath } from "./problems.js";

export interface YamlFile {
  name: string;
  value: unknown;
  /** The line of the deepest key on `path` that this file has, and how deep that is. */
  locate(path: KeyPath): { line: number; depth: number };
}

export function parseYamlFile(name: string, bytes: Buffer): YamlFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(decode(bytes), { lineCounter, merge: true, prettyErrors: false });
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);

  const [error] = document.errors;
  if (error) throw new UserError(`${name}:${lineAt(error.pos[0])}: not valid YAML: ${error.message}`);
  try {
    return { name, value: document.toJS() ?? {}, locate: (path) => locate(document, path, lineAt) };
  } catch (cause) {
    throw new UserError(`${name}: not valid YAML: ${messageOf(cause)}`);
  }
}

/** Merges the files, later over earlier, and blames a problem on the file and line it came from. */
export function parseLayers<T>(schema: z.ZodType<T>, files: readonly YamlFile[]): T {
  const result = check(schema, files.map((file) => file.value).reduce(merge, {}));
  if (result.ok) return result.value;

  const blamed = files
    .map((file) => ({ name: file.name, ...file.locate(result.problem.path) }))
    .reduce((best, next) => (next.depth >= best.depth ? next : best));
  throw new UserError(`${blamed.name}:${blamed.line}: ${describeProblem(result.problem)}`);
}

/** Maps merge key by key, anything else is replaced, and a key left empty changes nothing. */
export function merge(base: unknown, override: unknown): unknown {
  if (!isRecord(override)) return override ?? base;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(override)) merged.set(key, merge(merged.get(key), value));
  return Object.fromEntries([...merged].filter(([, value]) => value !== undefined));
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString("hex");
  return new TextDecoder({ fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8").decode(bytes);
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
