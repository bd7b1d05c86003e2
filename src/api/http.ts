import { STATUS_CODES } from "node:http";
import type { HttpMethod, HttpRequest, HttpResponseInit } from "@azure/functions";
import type { DurableClient } from "durable-functions";
import type { z } from "zod";
import { check, describeProblem } from "../config/problems.js";
import { messageOf, UserError } from "../errors.js";
import type { Services } from "../services.js";

export interface Api extends Services {
  durable: DurableClient;
}

export interface Route {
  name: string;
  method: HttpMethod;
  /** Under `/api`, in the Functions host's template syntax. */
  path: string;
  isPublic?: true;
  handle(request: HttpRequest, api: Api): Promise<HttpResponseInit>;
}

export const MAX_BODY_BYTES = 1024 * 1024;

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
  api: Api,
  log: (error: unknown) => void,
): Promise<HttpResponseInit> {
  try {
    return await route.handle(request, api);
  } catch (error) {
    if (error instanceof UserError) return problem(error.status, error.message);
    log(error);
    return problem(500, `The request failed, and can be tried again: ${messageOf(error)}`);
  }
}

export async function readBody<T>(request: HttpRequest, schema: z.ZodType<T>): Promise<T> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the stream would close the connection before the refusal could be sent on it.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES)
      throw new UserError(`The request body is over the limit of ${MAX_BODY_BYTES} bytes.`, 413);
    chunks.push(chunk);
  }
  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw new UserError(`The request body is not valid JSON: ${messageOf(error)}`);
  }
  return parse(schema, body);
}

export function readQuery<T>(request: HttpRequest, schema: z.ZodType<T>): T {
  return parse(schema, Object.fromEntries(request.query));
}

export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = check(schema, input);
  if (!result.ok) throw new UserError(describeProblem(result.problem));
  return result.value;
}
