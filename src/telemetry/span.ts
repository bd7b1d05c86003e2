import { createHash } from "node:crypto";
import { clip } from "../text.js";

export type Attributes = Record<string, string | number | boolean | string[] | undefined>;

/** A finished span as plain data, so that making one loads no SDK. */
export interface Span {
  traceId: string;
  id: string;
  parentId?: string;
  name: string;
  /** A call to another service. */
  isRemote?: true;
  start: number;
  end: number;
  attributes: Attributes;
  /** What people, models and tools wrote. It is sent only while text capture is on. */
  text?: Record<string, string | null | undefined>;
  /** Text to keep whole, however long, by its kind. Sent on the same condition. */
  reasoning?: Record<string, string | undefined>;
}

/** Application Insights cuts a property at 8,192 characters, and drops an item of more than 64 KB. */
const LONGEST_TEXT = 6000;

/** Ids are derived, not drawn, so every process gives a run's spans the same parents. */
export function traceIdOf(subject: string): string {
  return hex(subject, 32);
}

export function spanIdOf(subject: string, part: string | number): string {
  return hex(`${subject}/${part}`, 16);
}

export function fitted(text: string): string {
  return clip(text, LONGEST_TEXT);
}

/** The whole text, in pieces that fit and that split no character. */
export function inPieces(text: string): string[] {
  return text.match(new RegExp(`.{1,${LONGEST_TEXT / 2}}`, "gsu")) ?? [];
}

/** A value for `gen_ai.input.messages` or `gen_ai.output.messages` that fits and is still JSON. */
export function asMessages(role: "user" | "assistant", text: string, finishReason?: string): string {
  for (let length = LONGEST_TEXT; ; length /= 2) {
    const parts = [{ type: "text", content: clip(text, length - 200) }];
    const json = JSON.stringify([{ role, parts, finish_reason: finishReason }]);
    if (json.length <= LONGEST_TEXT) return json;
  }
}

function hex(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
