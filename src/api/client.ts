import { EventSourceParserStream } from "eventsource-parser/stream";
import type { StartEvaluation } from "../config/suite.js";
import type { Variant } from "../config/variants.js";
import { messageOf } from "../errors.js";
import type { EvaluationPage, EvaluationRecord, Prediction } from "../evidence/evaluation/record.js";
import type { Label } from "../evidence/labels.js";
import type { Report } from "../evidence/report-schema.js";
import type { TrajectoryFormat } from "../evidence/trajectory.js";
import type { BatchRecord, FeatureRecord } from "../features/record.js";
import type { Delta, RunEvent } from "../runs/events.js";
import { isBatchId, isEvaluationId } from "../runs/id.js";
import type { RunRecord } from "../runs/record.js";
import type { RunFilter, RunPage } from "../runs/store.js";
import type { BatchPage, StartOptions } from "./replies.js";
import type {
  AnswerRequest,
  Correction,
  ForkRun,
  PruneRequest,
  ReportQuery,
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
}

/** The service refused a request. A `status` of 0 means that it could not be reached. */
export class ServiceError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

const RECONNECT_MS = 500;
const RECONNECT_FOR_MS = 120_000;

/** A typed client of the HTTP API. The web page uses it too, so it imports nothing from Node. */
export class Client {
  constructor(private readonly options: ClientOptions) {}

  start(request: StartRun, idempotencyKey?: string): Promise<RunRecord> {
    return this.#json("POST", "runs", request, onceFor(idempotencyKey));
  }

  list(limit: number, cursor?: string, { status, workflow }: RunFilter = {}): Promise<RunPage> {
    return this.#json("GET", `runs?${queryOf({ limit, cursor, status: status?.join(), workflow })}`);
  }

  /** The workflows and repositories that a run can be started with. */
  startOptions(): Promise<StartOptions> {
    return this.#json("GET", "options");
  }

  get(id: string): Promise<RunRecord> {
    return this.#json("GET", pathOf(id));
  }

  async diff(id: string): Promise<Buffer> {
    return Buffer.from(await (await this.#send("GET", `${pathOf(id)}/diff`)).arrayBuffer());
  }

  /** For reading. `diff` has the exact bytes. */
  async diffText(id: string): Promise<string> {
    return (await this.#send("GET", `${pathOf(id)}/diff`)).text();
  }

  send(id: string, text: string): Promise<{ id: string }> {
    return this.#json("POST", `${pathOf(id)}/messages`, { text });
  }

  answer(id: string, approvalId: string, answer: AnswerRequest): Promise<{ id: string }> {
    return this.#json("POST", `${pathOf(id)}/approvals/${encodeURIComponent(approvalId)}`, answer);
  }

  fork(id: string, request: ForkRun = {}, idempotencyKey?: string): Promise<RunRecord> {
    return this.#json("POST", `${pathOf(id)}/fork`, request, onceFor(idempotencyKey));
  }

  /** Takes the id of a run, a feature batch or an evaluation, as does `resume`. */
  cancel(id: string): Promise<{ id: string }> {
    return this.#json("POST", `${pathOf(id)}/cancel`);
  }

  resume(id: string): Promise<{ id: string }> {
    return this.#json("POST", `${pathOf(id)}/resume`);
  }

  startFeatures(request: StartFeatures): Promise<{ id: string }> {
    return this.#json("POST", "features", request);
  }

  batch(id: string): Promise<BatchRecord> {
    return this.#json("GET", `features/${encodeURIComponent(id)}`);
  }

  listBatches(limit: number, cursor?: string): Promise<BatchPage> {
    return this.#json("GET", `feature-batches?${queryOf({ limit, cursor })}`);
  }

  async listFeatures({ repo, ref, only = [] }: StartFeatures): Promise<FeatureRecord[]> {
    const query = new URLSearchParams({ repo, ...(ref && { ref }) });
    for (const id of only) query.append("only", id);
    return (await this.#json<{ features: FeatureRecord[] }>("GET", `features?${query}`)).features;
  }

  startEvaluation(request: StartEvaluation): Promise<{ id: string }> {
    return this.#json("POST", "evaluations", request);
  }

  evaluation(id: string): Promise<EvaluationRecord> {
    return this.#json("GET", `evaluations/${encodeURIComponent(id)}`);
  }

  listEvaluations(limit: number, cursor?: string): Promise<EvaluationPage> {
    return this.#json("GET", `evaluations?${queryOf({ limit, cursor })}`);
  }

  /** The cap is on all that the evaluation spends, including what it already has. */
  resumeEvaluation(id: string, maxCostUsd?: number): Promise<{ id: string }> {
    return this.#json("POST", `evaluations/${encodeURIComponent(id)}/resume`, { max_cost_usd: maxCostUsd });
  }

  async predictions(id: string, variant: Variant, repeat = 1): Promise<Prediction[]> {
    const path = `evaluations/${encodeURIComponent(id)}/predictions?${queryOf({ variant, repeat })}`;
    return (await this.#json<{ predictions: Prediction[] }>("GET", path)).predictions;
  }

  report({ workflow, since }: ReportQuery = {}): Promise<Report> {
    return this.#json(
      "GET",
      `report?${new URLSearchParams({ ...(workflow && { workflow }), ...(since && { since }) })}`,
    );
  }

  triage(id: string, maxCostUsd?: number): Promise<Label> {
    return this.#json("POST", `${pathOf(id)}/triage`, { max_cost_usd: maxCostUsd });
  }

  correct(id: string, correction: Correction): Promise<Label> {
    return this.#json("POST", `${pathOf(id)}/label`, correction);
  }

  trajectory(id: string, format: TrajectoryFormat = "chat"): Promise<Record<string, unknown>> {
    return this.#json("GET", `${pathOf(id)}/trajectory?format=${format}`);
  }

  prune(request: PruneRequest): Promise<{ removed: string[]; environments?: number }> {
    return this.#json("POST", "prune", request);
  }

  /** Every event up to `finished`, each once, across dropped connections and restarts. */
  async *events(id: string, { after = 0, signal }: EventOptions = {}): AsyncGenerator<RunEvent | Delta> {
    let last = after;
    let connectedAt = 0;
    for (;;) {
      try {
        const headers = { accept: "text/event-stream", "last-event-id": String(last) };
        const response = await this.#send("GET", `${pathOf(id)}/events`, undefined, headers, signal);
        try {
          for await (const event of eventsIn(response)) {
            if (event.type !== "delta") last = event.seq;
            yield event;
            if (event.type === "finished") return;
          }
        } finally {
          connectedAt = Date.now();
        }
      } catch (error) {
        signal?.throwIfAborted();
        const isRefusal = error instanceof ServiceError && error.status >= 400 && error.status < 500;
        if (isRefusal || Date.now() - connectedAt > RECONNECT_FOR_MS) throw error;
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
  }

  async #json<T>(method: string, path: string, body?: object, headers?: Record<string, string>): Promise<T> {
    return (await this.#send(method, path, body, headers)).json() as Promise<T>;
  }

  async #send(
    method: string,
    path: string,
    body?: object,
    headers: Record<string, string> = {},
    signal?: AbortSignal,
  ): Promise<Response> {
    const { url, key, fetch: send = fetch } = this.options;
    const request = new Request(`${url.replace(/(\/api)?\/*$/, "")}/api/${path}`, {
      method,
      headers: {
        ...headers,
        ...(key && { "x-functions-key": key }),
        ...(body && { "content-type": "application/json" }),
      },
      body: body && JSON.stringify(body),
      signal,
      redirect: "error", // A redirect would carry the key to wherever it led.
    });
    const response = await send(request).catch((error) => {
      throw new ServiceError(`Could not reach ${url}: ${messageOf(error.cause ?? error)}`, 0);
    });
    if (response.ok) return response;

    const problem = (await response.json().catch(() => undefined)) as { detail?: string } | undefined;
    const hint = response.status === 401 ? " Check SIXPHASE_KEY." : "";
    throw new ServiceError(problem?.detail ?? `${url} answered ${response.status}.${hint}`, response.status);
  }
}

function pathOf(id: string): string {
  const kind = isBatchId(id) ? "features" : isEvaluationId(id) ? "evaluations" : "runs";
  return `${kind}/${encodeURIComponent(id)}`;
}

function onceFor(idempotencyKey: string | undefined): Record<string, string> {
  return idempotencyKey ? { "idempotency-key": idempotencyKey } : {};
}

function queryOf(values: Record<string, string | number | undefined>): URLSearchParams {
  return new URLSearchParams(
    Object.entries(values).flatMap(([name, value]): [string, string][] =>
      value === undefined || value === "" ? [] : [[name, String(value)]],
    ),
  );
}

/** Uses a reader, because not every browser can iterate over a stream. */
async function* eventsIn({ body }: Response): AsyncGenerator<RunEvent | Delta> {
  if (!body) return;
  const frames = body
    .pipeThrough(new TextDecoderStream())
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
