import type { ManagedIdentityCredential } from "@azure/identity";
import type { Environment } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import { WorkspaceError } from "../git/history.js";
import { OTHER_INSTANCE } from "./protocol.js";

/** The pool is full or cannot be reached. That is nobody's fault, and passes. */
export class PoolUnavailable extends Error {
  constructor(
    reason: string,
    readonly retryAfterMs?: number,
  ) {
    super(`The session pool is unavailable: ${reason}`);
  }
}

/** The session ended, and with it all knowledge of the command that it was running. */
export class SessionLost extends Error {
  constructor() {
    super("The run's session ended while it was in use.");
  }
}

export interface PoolRequest {
  method: "GET" | "PUT" | "POST" | "DELETE";
  path: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  signal?: AbortSignal;
}

interface PoolResponse {
  status: number;
  text: string;
}

const SCOPE = "https://dynamicsessions.io/.default";
const STOP_PATH = "/.management/stopSession?api-version=2025-10-02-preview";
const REQUEST_LIMIT_MS = 120_000;
const STOP_LIMIT_MS = 15_000;
/** GuidanceBudget for the most that a command may change, in base64, with its output. */
const MOST_RESPONSE_BYTES = 96 * 1024 * 1024;

/** The REST API of a custom-container pool of Azure Container Apps dynamic sessions. */
export class SessionPool {
  #credential: ManagedIdentityCredential | undefined;

  constructor(
    private readonly endpoint: string,
    private readonly env: Environment,
  ) {}

  /** Sends a request on to a session's container. The pool allocates the session if there is none. */
  async forward(identifier: string, request: PoolRequest): Promise<string> {
    const response = await this.#send(identifier, request);
    if (response.status === OTHER_INSTANCE) throw new SessionLost();
    if (response.status >= 300) throw this.#refusal(response);
    return response.text;
  }

  async stop(identifier: string): Promise<void> {
    const signal = AbortSignal.timeout(STOP_LIMIT_MS);
    const response = await this.#send(identifier, { method: "POST", path: STOP_PATH, signal });
    const isGone = [400, 404].includes(response.status);
    if (response.status >= 300 && !isGone) throw this.#refusal(response);
  }

  async #send(identifier: string, request: PoolRequest): Promise<PoolResponse> {
    const { method, path, headers, body } = request;
    const url = new URL(this.endpoint + path);
    url.searchParams.set("identifier", identifier);
    const signal = AbortSignal.any([AbortSignal.timeout(REQUEST_LIMIT_MS), request.signal ?? []].flat());
    try {
      const authorization = `Bearer ${await this.#token(signal)}`;
      // A session chooses its own responses, and a redirect would aim the service at any address it liked.
      const options = { method, body: body as RequestInit["body"], signal, redirect: "manual" as const };
      const response = await fetch(url, { ...options, headers: { ...headers, authorization } });
      const reply = { status: response.status, text: await boundedText(response) };
      if (reply.status < 500 && ![408, 409, 429].includes(reply.status)) return reply;
      throw new PoolUnavailable(
        describe(reply),
        Number(response.headers.get("retry-after")) * 1000 || undefined,
      );
    } catch (error) {
      if (error instanceof PoolUnavailable || error instanceof WorkspaceError) throw error;
      throw new PoolUnavailable(messageOf((error instanceof Error && error.cause) || error));
    }
  }

  async #token(abortSignal: AbortSignal): Promise<string> {
    // Loaded only now, so that the CLI starts without Azure's libraries.
    this.#credential ??= (await import("../../storage/identity.js")).managedIdentity(this.env);
    return (await this.#credential.getToken(SCOPE, { abortSignal })).token;
  }

  #refusal(response: PoolResponse): WorkspaceError {
    const advice = [401, 403].includes(response.status)
      ? `Give the service's identity the role "Azure ContainerApps Session Executor" on the pool.`
      : "Check that SIXPHASE_SESSION_POOL names a pool that runs this version's sandbox image.";
    return new WorkspaceError(
      `The session pool at ${this.endpoint} answered ${describe(response)}. ${advice}`,
    );
  }
}

async function boundedText({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MOST_RESPONSE_BYTES)
      throw new WorkspaceError("The run's session sent an answer of over 96 MB.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function describe({ status, text }: PoolResponse): string {
  const detail = text
    .slice(0, 300)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return detail ? `HTTP ${status} (${detail})` : `HTTP ${status}`;
}
