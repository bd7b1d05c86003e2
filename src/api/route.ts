import type { z } from "zod";
import type { Run } from "../runs/run.js";
import type { Caller, Right } from "./caller.js";
import type { Part } from "./request.js";

/** All that is said about a route, once. Its handler's types, the client's and the OpenAPI document follow from it. */
export interface Route {
  method: "GET" | "POST";
  /** Under `/api`, in the Functions host's template syntax. */
  path: string;
  /** The right that a caller must have. A route that needs `nothing` is open to all. */
  needs: Right | "nothing";
  summary: string;
  /** What a caller should know besides, in a few sentences. */
  description?: string;
  /** The run that `{id}` names is opened before the rest is read, so a 404 comes before a 400. */
  opensRun?: true;
  query?: Part<unknown>;
  headers?: readonly (keyof typeof HEADERS)[];
  body?: Part<unknown>;
  /** Of a success. Default: 200. */
  status?: 202;
  /** The collection in which the reply's `id` is found, for the Location header. */
  createsIn?: string;
  reply?: z.ZodType;
  /** A media type that it answers with, other than JSON. */
  alsoAs?: string;
  /** When it answers with each status, apart from the errors that any route can give. */
  errors?: Record<number, string>;
}

export const HEADERS = {
  "Idempotency-Key":
    "A request that repeats this key gets the first one's result, whatever its body. Each caller has keys of their own.",
  "Last-Event-ID": "The `seq` of the last event that the client has. It takes the place of `after`.",
  Accept: "With `application/json`, the reply is a page of events and not a stream.",
};

/** An answer in the route's other media type. */
export class Media {
  constructor(
    readonly body: Buffer | ReadableStream<Uint8Array>,
    readonly headers: Record<string, string>,
  ) {}
}

export interface InputOf<R extends Route> {
  caller: Caller;
  params: Record<ParamsIn<R["path"]>, string>;
  run: R extends { opensRun: true } ? Run : undefined;
  query: R extends { query: Part<infer Query> } ? Query : undefined;
  headers: R extends { headers: readonly (infer Name extends string)[] }
    ? Partial<Record<Name, string>>
    : unknown;
  body: R extends { body: Part<infer Body> } ? Body : undefined;
}

/** What a client has to send. */
export type RequestOf<R extends Route> = ([ParamsIn<R["path"]>] extends [never]
  ? unknown
  : { params: Record<ParamsIn<R["path"]>, string> }) &
  (R extends { query: Part<unknown, infer Query> } ? { query?: Query } : unknown) &
  (R extends { body: Part<unknown, infer Body> } ? { body: Body } : unknown) &
  (R extends { headers: readonly (infer Name extends string)[] }
    ? { headers?: Partial<Record<Name, string>> }
    : unknown);

export type JsonReplyOf<R extends Route> = R extends { reply: z.ZodType<infer Reply> } ? Reply : never;
export type ReplyOf<R extends Route> = JsonReplyOf<R> | (R extends { alsoAs: string } ? Media : never);

type ParamsIn<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsIn<Rest> : never;
