import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Variant } from "../config/variants.js";
import { messageOf } from "../errors.js";
import type { Part, ScriptedRun, ScriptName, Verdict } from "../jobs/deployment/findings.js";
import type { EvaluationPage, EvaluationRecord, Prediction } from "../jobs/evaluations/record.js";
import type { StartEvaluation } from "../jobs/evaluations/suite.js";
import type { Label } from "../jobs/evidence/labels.js";
import type { Report } from "../jobs/evidence/report-schema.js";
import type { TrajectoryFormat } from "../jobs/evidence/trajectory.js";
import type { BatchRecord, FeatureRecord } from "../jobs/features/record.js";
import { isBatchId, isEvaluationId } from "../jobs/ids.js";
import type { BranchState } from "../runs/branch-state.js";
import type { Delta, RunEvent } from "../runs/events.js";
import type { Family } from "../runs/family.js";
import type { RunPage, RunRecord } from "../runs/record.js";
import type { RunFilter } from "../runs/store.js";
import type { Caller } from "./caller.js";
import type { NamedKey } from "./key-schema.js";
import type { BatchPage, Mended, PrunedBranch, RunFile, Spending, StartOptions } from "./replies.js";
import type { JsonReplyOf, RequestOf } from "./route.js";
import type { ROUTES, RouteName } from "./routes.js";
import type {
  AnswerRequest,
  Correction,
  ForkRun,
  PruneRequest,
  ReportQuery,
  ReviseRun,
  StartFeatures,
  StartRun,
} from "./schemas.js";

export interface ClientOptions {
  /** The service's origin, such as `http://127.0.0.1:7071`. */
  url: string;
  key?: string;
  fetch?(request: Request): Promise<Response>;
}

export interface EventOptions {
  /** The `seq` of the last event that the caller already has. */
  after?: number;
  signal?: AbortSignal;
  /** Hears why each try to connect has failed, and hears nothing when one succeeds. */
  onConnection?(failure?: unknown): void;
}

export interface Outgoing {
  method: string;
  url: string;
  headers: [name: string, value: string][];
  body?: string;
}

export type Reply = Pick<Response, "status" | "body" | "text" | "arrayBuffer">;
export type Transport = (request: Outgoing) => Promise<Reply>;

/** The service refused a request. A `status` of 0 means that it could not be reached. */
export class ServiceError extends Error {
  constructor(
    message: string,
    readonly status: number,
    /** The message without the field's name, and without any command to type. */
    readonly reason: string = message,
    /** The field of the request that is at fault. */
    readonly field?: string,
  ) {
    super(message);
  }
}

const RECONNECT_MS = 500;
const RECONNECT_FOR_MS = 120_000;

/** The routes by method and path, so that a call names all that it needs and the schemas are never loaded. */
type Endpoints = { [R in (typeof ROUTES)[RouteName] as `${R["method"]} ${R["path"]}`]: R };
type Endpoint = keyof Endpoints;

interface Parts {
  params?: Record<string, string>;
  query?: object;
  headers?: Record<string, string | undefined>;
  body?: unknown;
}

/** A typed client of the HTTP API. The web page uses it too, so it imports nothing from Node. */
export class Client {
  constructor(
    private readonly options: ClientOptions,
    /** For a host in the same process. */
    private readonly transport?: Transport,
  ) {}

  start(request: StartRun, idempotencyKey?: string): Promise<RunRecord> {
    return this.#json("POST runs", { body: request, headers: { "Idempotency-Key": idempotencyKey } });
  }

  list(limit: number, cursor?: string, { status, ...filter }: RunFilter = {}): Promise<RunPage> {
    return this.#json("GET runs", { query: { limit, cursor, status: status?.join(), ...filter } });
  }

  /** The workflows and repositories that a run can be started with. */
  startOptions(): Promise<StartOptions> {
    return this.#json("GET options", {});
  }

  get(id: string): Promise<RunRecord> {
    // The id of a feature batch or an evaluation gets that record.
    return this.#json(`GET ${collectionOf(id)}/{id}`, { params: { id } }) as Promise<RunRecord>;
  }

  async diff(id: string): Promise<Buffer> {
    return Buffer.from(
      await (await this.#send("GET runs/{id}/diff", { params: { id }, query: {} })).arrayBuffer(),
    );
  }

  /** For reading. `diff` has the exact bytes. */
  async diffText(id: string, of?: "run" | "branch"): Promise<string> {
    return (await this.#send("GET runs/{id}/diff", { params: { id }, query: { of } })).text();
  }

  /** The runs that have the same origin as this one. */
  family(id: string): Promise<Family> {
    return this.#json("GET runs/{id}/family", { params: { id } });
  }

  /** Whether the run's branch is still as it left it. Null if it made no commit. */
  async branchState(id: string): Promise<BranchState | null> {
    return (await this.#json("GET runs/{id}/branch", { params: { id } })).state;
  }

  spending(): Promise<Spending> {
    return this.#json("GET spending", {});
  }

  /** Those that the run has added or changed. */
  async files(id: string): Promise<RunFile[]> {
    return (await this.#json("GET runs/{id}/files", { params: { id } })).files;
  }

  async file(id: string, path: string): Promise<Uint8Array<ArrayBuffer>> {
    const reply = await this.#send("GET runs/{id}/file", { params: { id }, query: { path } });
    return new Uint8Array(await reply.arrayBuffer());
  }

  send(id: string, text: string, idempotencyKey?: string): Promise<{ id: string }> {
    const headers = { "Idempotency-Key": idempotencyKey };
    return this.#json("POST runs/{id}/messages", { params: { id }, body: { text }, headers });
  }

  answer(
    id: string,
    approvalId: string,
    answer: AnswerRequest,
    idempotencyKey?: string,
  ): Promise<{ id: string }> {
    const headers = { "Idempotency-Key": idempotencyKey };
    const params = { id, approval_id: approvalId };
    return this.#json("POST runs/{id}/approvals/{approval_id}", { params, body: answer, headers });
  }

  fork(id: string, request: ForkRun = {}, idempotencyKey?: string): Promise<RunRecord> {
    const headers = { "Idempotency-Key": idempotencyKey };
    return this.#json("POST runs/{id}/fork", { params: { id }, body: request, headers });
  }

  /** Takes the id of a run or a feature batch, and adds to its branch. For a run that can have none, it takes the next turn. */
  revise(id: string, request: ReviseRun, idempotencyKey?: string): Promise<RunRecord> {
    const headers = { "Idempotency-Key": idempotencyKey };
    return this.#json("POST runs/{id}/revise", { params: { id }, body: request, headers });
  }

  /** Takes the id of a run, a feature batch or an evaluation, as does `resume`. */
  cancel(id: string): Promise<{ id: string }> {
    return this.#json(`POST ${collectionOf(id)}/{id}/cancel`, { params: { id } });
  }

  resume(id: string): Promise<{ id: string }> {
    return this.#json(`POST ${collectionOf(id)}/{id}/resume`, { params: { id } });
  }

  startFeatures(request: StartFeatures): Promise<{ id: string }> {
    return this.#json("POST features", { body: request });
  }

  batch(id: string): Promise<BatchRecord> {
    return this.#json("GET features/{id}", { params: { id } });
  }

  listBatches(limit: number, cursor?: string): Promise<BatchPage> {
    return this.#json("GET feature-batches", { query: { limit, cursor } });
  }

  async listFeatures(request: StartFeatures): Promise<FeatureRecord[]> {
    return (await this.readFeatures(request)).features;
  }

  /** With what a person should know about the list, such as that its branch has fallen behind. */
  readFeatures({
    repo,
    ref,
    only,
  }: StartFeatures): Promise<{ features: FeatureRecord[]; notices?: string[] }> {
    return this.#json("GET features", { query: { repo, ref, only } });
  }

  startEvaluation(request: StartEvaluation): Promise<{ id: string }> {
    return this.#json("POST evaluations", { body: request });
  }

  evaluation(id: string): Promise<EvaluationRecord> {
    return this.#json("GET evaluations/{id}", { params: { id } });
  }

  listEvaluations(limit: number, cursor?: string): Promise<EvaluationPage> {
    return this.#json("GET evaluations", { query: { limit, cursor } });
  }

  /** The cap is on all that the evaluation spends, including what it already has. */
  resumeEvaluation(id: string, maxCostUsd?: number): Promise<{ id: string }> {
    return this.#json("POST evaluations/{id}/resume", { params: { id }, body: { max_cost_usd: maxCostUsd } });
  }

  async predictions(id: string, variant: Variant, repeat = 1): Promise<Prediction[]> {
    const request = { params: { id }, query: { variant, repeat } };
    return (await this.#json("GET evaluations/{id}/predictions", request)).predictions;
  }

  report({ workflow, since }: ReportQuery = {}): Promise<Report> {
    return this.#json("GET report", { query: { workflow, since } });
  }

  triage(id: string, maxCostUsd?: number): Promise<Label> {
    return this.#json("POST runs/{id}/triage", { params: { id }, body: { max_cost_usd: maxCostUsd } });
  }

  correct(id: string, correction: Correction): Promise<Label> {
    return this.#json("POST runs/{id}/label", { params: { id }, body: correction });
  }

  trajectory(id: string, format: TrajectoryFormat = "chat"): Promise<Record<string, unknown>> {
    return this.#json("GET runs/{id}/trajectory", { params: { id }, query: { format } });
  }

  prune(request: PruneRequest): Promise<{
    removed: string[];
    environments?: number;
    branches?: PrunedBranch[];
    notices?: string[];
    unreadable?: string[];
  }> {
    return this.#json("POST prune", { body: request });
  }

  mend(request: { dry_run?: boolean } = {}): Promise<Mended> {
    return this.#json("POST mend", { body: request });
  }

  /** This and the next three are what `sixphase doctor --deployment` is made of. */
  checkPart(part: Part, limitSeconds: number): Promise<Verdict> {
    return this.#json("POST deployment-check/parts", { body: { part, limit_seconds: limitSeconds } });
  }

  startCheckRun(script: ScriptName, limitSeconds: number): Promise<ScriptedRun> {
    return this.#json("POST deployment-check/runs", { body: { script, limit_seconds: limitSeconds } });
  }

  checkRun(id: string): Promise<ScriptedRun> {
    return this.#json("GET deployment-check/runs/{id}", { params: { id } });
  }

  endCheckRun(id: string): Promise<{ id: string }> {
    return this.#json("POST deployment-check/runs/{id}/end", { params: { id } });
  }

  caller(): Promise<Caller> {
    return this.#json("GET me", {});
  }

  listKeys(): Promise<{ keys: NamedKey[]; unreadable?: string[] }> {
    return this.#json("GET keys", {});
  }

  addKey(name: string, can: NamedKey["can"]): Promise<NamedKey & { key: string }> {
    return this.#json("POST keys", { body: { name, can } });
  }

  revokeKey(name: string): Promise<NamedKey> {
    return this.#json("POST keys/{name}/revoke", { params: { name } });
  }

  /** Every event up to `finished`, each once, across dropped connections and restarts. */
  async *events(
    id: string,
    { after = 0, signal, onConnection }: EventOptions = {},
  ): AsyncGenerator<RunEvent | Delta> {
    let last = after;
    let connectedAt = Number.NEGATIVE_INFINITY;
    for (;;) {
      try {
        const headers = { Accept: "text/event-stream", "Last-Event-ID": String(last) };
        const response = await this.#send("GET runs/{id}/events", { params: { id }, headers }, signal);
        onConnection?.();
        try {
          for await (const event of eventsIn(response, signal)) {
            if (event.type !== "delta") last = event.seq;
            yield event;
            if (event.type === "finished") return;
          }
        } finally {
          connectedAt = performance.now();
        }
      } catch (error) {
        signal?.throwIfAborted();
        onConnection?.(error);
        const isRefusal = error instanceof ServiceError && error.status >= 400 && error.status < 500;
        if (isRefusal || performance.now() - connectedAt > RECONNECT_FOR_MS) throw error;
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
  }

  async #json<E extends Endpoint>(
    endpoint: E,
    parts: RequestOf<Endpoints[E]>,
  ): Promise<JsonReplyOf<Endpoints[E]>> {
    return JSON.parse(await (await this.#send(endpoint, parts)).text());
  }

  async #send<E extends Endpoint>(
    endpoint: E,
    parts: RequestOf<Endpoints[E]>,
    signal?: AbortSignal,
  ): Promise<Reply> {
    const { url, key, fetch: send = fetch } = this.options;
    const request = outgoing(url, key, endpoint, parts as Parts);
    const reply = await (
      this.transport?.(request) ??
      // A redirect would carry the key to wherever it led.
      send(new Request(request.url, { ...request, signal, redirect: "error" }))
    ).catch((error) => {
      throw new ServiceError(`Could not reach ${url}: ${messageOf(error.cause ?? error)}`, 0);
    });
    const { status } = reply;
    if (status >= 200 && status < 300) return reply;

    const problem: { detail?: string; reason?: string; field?: string } | undefined = await reply
      .text()
      .then(JSON.parse)
      .catch(() => undefined);
    if (problem?.detail) throw new ServiceError(problem.detail, status, problem.reason, problem.field);
    const reason = `${url} answered ${status}.`;
    throw new ServiceError(status === 401 ? `${reason} Check SIXPHASE_KEY.` : reason, status, reason);
  }
}

function outgoing(origin: string, key: string | undefined, endpoint: Endpoint, parts: Parts): Outgoing {
  const { params = {}, query = {}, body } = parts;
  const [method = "", template = ""] = endpoint.split(" ");
  const path = template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(params[name] ?? ""));
  const search = String(new URLSearchParams(pairsOf(query)));
  const headers = {
    ...parts.headers,
    "x-functions-key": key,
    "content-type": body ? "application/json" : undefined,
  };
  return {
    method,
    url: `${origin.replace(/(\/api)?\/*$/, "")}/api/${path}${search && `?${search}`}`,
    headers: pairsOf(headers),
    body: body ? JSON.stringify(body) : undefined,
  };
}

/** An empty value is left out, and a list gives a pair for each item. */
function pairsOf(values: object): [string, string][] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined || value === ""
      ? []
      : [value].flat().map((item): [string, string] => [name, String(item)]),
  );
}

function collectionOf(id: string): "features" | "evaluations" | "runs" {
  return isBatchId(id) ? "features" : isEvaluationId(id) ? "evaluations" : "runs";
}

/** Uses a reader, because not every browser can iterate over a stream. */
async function* eventsIn({ body }: Reply, signal: AbortSignal | undefined): AsyncGenerator<RunEvent | Delta> {
  if (!body) return;
  const frames = body
    .pipeThrough(new TextDecoderStream(), { signal })
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  try {
    for (let frame = await frames.read(); !frame.done; frame = await frames.read()) {
      yield JSON.parse(frame.value.data);
    }
  } finally {
    await frames.cancel().catch(() => {});
  }
}
