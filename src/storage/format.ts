import type { z } from "zod";
import { UserError } from "../errors.js";
import { DamagedError } from "./damage.js";
import type { Storage } from "./storage.js";

/** The version stamped on everything that Sixphase stores. docs/development.md says when to raise it. */
export const FORMAT = 10;

export type Stamped<T> = T & { format: number };

export class NewerFormatError extends UserError {
  constructor(what: string, format: unknown) {
    super(
      `${what} was written by a newer Sixphase (format ${format}; this one reads up to ${FORMAT}). ` +
        "It has been left as it is. Upgrade Sixphase to use it.",
      409,
    );
  }
}

export function stamp<T extends object>(value: T): Stamped<T> {
  return { format: FORMAT, ...value };
}

/**
 * Returns stored data as the type that it was written with, unless a newer version wrote it or it is damaged.
 * `shape` is what every format up to this one has in common. It only checks, and converts nothing.
 */
export function unstamp<T>(key: string, stored: unknown, shape?: z.ZodType): T {
  const { format, ...value } = Object(stored) as Stamped<object>;
  if (!Number.isInteger(format) || format < 1)
    throw new DamagedError(key, "holds JSON that Sixphase did not write");
  if (format > FORMAT) throw new NewerFormatError(key, format);
  const [issue] = shape?.safeParse(value).error?.issues ?? [];
  if (!issue) return value as T;
  const field = issue.path.join(".");
  throw new DamagedError(key, field ? `has no valid "${field}"` : "holds data of another kind");
}

export function toDocument(value: object): string {
  return `${JSON.stringify(stamp(value))}\n`;
}

export function fromDocument<T>(key: string, text: string, shape?: z.ZodType): T {
  return unstamp<T>(key, parseStored(key, text), shape);
}

export async function getDocument<T>(
  storage: Storage,
  key: string,
  shape?: z.ZodType,
): Promise<T | undefined> {
  const bytes = await storage.get(key);
  return bytes && fromDocument<T>(key, bytes.toString(), shape);
}

export function parseStored(key: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new DamagedError(key, text.trim() ? "is not JSON" : "is empty");
  }
}
