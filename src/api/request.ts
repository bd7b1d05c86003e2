// Reading the parts of a request, and parsing them with their schemas.

import { isUtf8 } from "node:buffer";
import type { z } from "zod";
import { parse } from "../config/problems.js";
import { messageOf, UserError } from "../errors.js";

/** What a handler needs of a request, whichever host it came through. */
export interface Incoming {
  url: string;
  headers: Pick<Headers, "get">;
  body: { values(options: { preventCancel: true }): AsyncIterable<Uint8Array> | Iterable<Uint8Array> } | null;
}

/** A query or a body: the schema that describes it, and how a handler's input is had from it. */
export interface Part<T, Sent = unknown> {
  schema: z.ZodType<unknown, Sent>;
  /** Of a body. */
  maxBytes?: number;
  read(request: Incoming): Promise<T>;
}

const MAX_BODY_BYTES: number = 1024 * 1024;

/** `gather` is for a query that is more than one value for each name. */
export function query<T, Sent>(
  schema: z.ZodType<T, Sent>,
  gather: (search: URLSearchParams, headers: Incoming["headers"]) => unknown = Object.fromEntries,
): Part<T, Sent> {
  return {
    schema,
    read: async ({ url, headers }) => parse(schema, gather(new URL(url).searchParams, headers)),
  };
}

export function json<T, Sent>(
  schema: z.ZodType<T, Sent>,
  { mayBeEmpty = false, maxBytes = MAX_BODY_BYTES } = {},
): Part<T, Sent> {
  return {
    schema,
    maxBytes,
    async read(request) {
      const text = await readText(request, maxBytes);
      return parseJson(mayBeEmpty && !text.trim() ? "{}" : text, schema);
    },
  };
}

/** A body that the handler passes on as it came, for its receiver to hold to the schema. */
export function unparsed<Sent>(schema: z.ZodType<unknown, Sent>, maxBytes: number): Part<string, Sent> {
  return { schema, maxBytes, read: (request) => readText(request, maxBytes) };
}

/** A body with its headers, for a handler that checks where it came from before it reads it. */
export function signed(
  schema: z.ZodType,
  maxBytes: number,
): Part<{ headers: Incoming["headers"]; body: string }> {
  return {
    schema,
    maxBytes,
    read: async (request) => ({ headers: request.headers, body: await readText(request, maxBytes) }),
  };
}

/** Only attachments may take a body over the usual limit. */
export function jsonWithAttachments<T extends { attachments?: unknown[] }, Sent>(
  schema: z.ZodType<T, Sent>,
  mostAttachedBytes: number,
): Part<T, Sent> {
  // Base64 takes a third more, and some encoders add line breaks.
  const maxBytes = MAX_BODY_BYTES + mostAttachedBytes * 1.4;
  return {
    schema,
    maxBytes,
    async read(request) {
      const text = await readText(request, maxBytes);
      const isLarge = Buffer.byteLength(text) > MAX_BODY_BYTES;
      if (isLarge && !text.includes('"attachments"')) throw tooLarge(MAX_BODY_BYTES);
      const body = parseJson(text, schema);
      if (isLarge && !body.attachments?.length) throw tooLarge(MAX_BODY_BYTES);
      return body;
    },
  };
}

function parseJson<T>(text: string, schema: z.ZodType<T>): T {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch (error) {
    throw new UserError(`The request body is not valid JSON: ${messageOf(error)}`);
  }
  return parse(schema, body);
}

async function readText(request: Incoming, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the stream would close the connection before the refusal could be sent on it.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes)) throw new UserError("The request body is not UTF-8.");
  return new TextDecoder().decode(bytes);
}

function tooLarge(maxBytes: number): UserError {
  return new UserError(`The request body is over the limit of ${maxBytes} bytes.`, 413);
}
