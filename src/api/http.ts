import { isUtf8 } from "node:buffer";
import { STATUS_CODES } from "node:http";
import type { HttpMethod, HttpRequest, HttpResponseInit } from "@azure/functions";

import type { z } from "zod";
import { parse } from "../config/problems.js";
import { messageOf, UserError } from "../errors.js";
import type { Platform } from "../launch/orchestration.js";

export interface Route {
  name: string;
  method: HttpMethod;
  /** Under `/api`, in the Functions host's template syntax. */
  path: string;
  isPublic?: true;
  summary: string;
  query?: z.ZodType;
  headers?: string[];
  body?: z.ZodType;
  /** Of a success. Default: 200. */
  status?: 202;
  reply?: z.ZodType;
  /** A media type that it answers with, other than JSON. */
  alsoAs?: string;
  handle(request: HttpRequest, platform: Platform): Promise<HttpResponseInit>;
}

export const MAX_BODY_BYTES: number = 1024 * 1024;

/** An RFC 9457 problem document. */
export function problem(
  status: number,
  detail: string,
): { status: number; headers: Record<string, string>; body: string } {
  const body = JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, detail });
  return { status, headers: { "content-type": "application/problem+json" }, body };
}

export async function respond(
  route: Route,
  request: HttpRequest,
  platform: Platform,
  log: (error: unknown) => void,
): Promise<HttpResponseInit> {
  try {
    return await route.handle(request, platform);
  } catch (error) {
    if (error instanceof UserError) return problem(error.status, error.message);
    log(error);
    return problem(500, `The request failed, and can be tried again: ${messageOf(error)}`);
  }
}

export async function readBody<T>(
  request: HttpRequest,
  schema: z.ZodType<T>,
  ifEmpty?: T,
  maxBytes: number = MAX_BODY_BYTES,
): Promise<T> {
  const text = await readText(request, maxBytes);
  return ifEmpty && !text.trim() ? ifEmpty : parseBody(text, schema);
}

export function parseBody<T>(text: string, schema: z.ZodType<T>): T {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch (error) {
    throw new UserError(`The request body is not valid JSON: ${messageOf(error)}`);
  }
  return parse(schema, body);
}

export async function readText(request: HttpRequest, maxBytes: number): Promise<string> {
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

export function tooLarge(maxBytes: number): UserError {
  return new UserError(`The request body is over the limit of ${maxBytes} bytes.`, 413);
}

export function readQuery<T>(request: HttpRequest, schema: z.ZodType<T>): T {
  return parse(schema, Object.fromEntries(request.query));
}
