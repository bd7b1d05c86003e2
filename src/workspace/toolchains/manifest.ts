import { XMLParser } from "fast-xml-parser";
import picomatch from "picomatch";
import { parse as toml } from "smol-toml";
import { parse as yaml } from "yaml";
import { z } from "zod";

export type Table = Record<string, unknown>;

const PARSERS = {
  json: (text: string): unknown => JSON.parse(text),
  toml: (text: string): unknown => toml(text),
  yaml: (text: string): unknown => yaml(text, { logLevel: "error" }),
  xml: (text: string): unknown =>
    new XMLParser({ ignoreAttributes: false, attributeNamePrefix: "", parseTagValue: false }).parse(text),
};
const tableSchema = z.record(z.string(), z.unknown());

/** Undefined if the text is missing or malformed. Mending it may be the task, so that is no error. */
export function parseManifest(format: keyof typeof PARSERS, text: string | undefined): Table | undefined {
  try {
    return tableSchema.parse(PARSERS[format]((text ?? "\0").replace(/^\uFEFF/, "")));
  } catch {
    return undefined;
  }
}

/** The table that the keys lead to, or an empty one. */
export function table(value: unknown, ...keys: string[]): Table {
  const found = tableSchema.safeParse(value).data ?? {};
  const [key, ...rest] = keys;
  return key === undefined ? found : table(found[key], ...rest);
}

/** The strings of a list, or a lone string as a list. */
export function strings(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

/** The values, at any depth, of the keys that match. */
export function valuesOf(value: unknown, key: RegExp): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesOf(item, key));
  return Object.entries(table(value)).flatMap(([name, item]) =>
    key.test(name) ? item : valuesOf(item, key),
  );
}

/** The entries whose keys match. */
export function pick(value: unknown, key: RegExp): Table {
  return Object.fromEntries(Object.entries(table(value)).filter(([name]) => key.test(name)));
}

/** Matches folders against a workspace's list of members, in which "!" leaves some out. */
export function memberMatcher(globs: readonly string[]): (folder: string) => boolean {
  const matcher = (list: string[]): ((folder: string) => boolean) =>
    picomatch(
      list.map((glob) => glob.replace(/^!?(\.\/)?|\/+$/g, "")).filter((glob) => glob && glob.length < 500),
    );
  const included = matcher(globs.filter((glob) => !glob.startsWith("!")));
  const excluded = matcher(globs.filter((glob) => glob.startsWith("!")));
  return (folder) => included(folder) && !excluded(folder);
}
