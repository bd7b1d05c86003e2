import type { z } from "zod";
import type { Findings } from "./findings.js";

/** The schema is the allowlist: whatever it does not name is dropped. */
export function readToml<T>(found: Findings, path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  return found.read(path, async (text) => schema.parse((await import("smol-toml")).parse(text)));
}

export async function writeToml(settings: object): Promise<string> {
  return (await import("smol-toml")).stringify(settings);
}
