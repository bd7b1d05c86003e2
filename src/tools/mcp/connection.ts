import { randomUUID } from "node:crypto";
import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describeUnset, type McpServer } from "../../config/mcp.js";
import type { Environment } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import { packageVersion } from "../../package.js";
import { killTagged } from "../../system/processes.js";
import { commandEnvironment } from "../../workspace/sandbox/variables.js";

import { McpFailure } from "./failure.js";

const STDERR_KEPT = 4000;
const SLOWEST_START_SECONDS = 60;
const GOODBYE_MS = 2000;

export interface Placement {
  /** The service's environment, of which the server gets a small part. */
  env: Environment;
  cwd: string;
  /** Marks the server's processes as the run's, so that those left by a crash are found. */
  tag: Record<string, string>;
}

/** One session with one server. Importing this file loads the SDK. */
export class Connection {
  isOpen = true;
  readonly #client = new Client({ name: "sixphase", version: packageVersion });
  readonly #transport: StdioClientTransport | StreamableHTTPClientTransport;
  readonly #id = randomUUID();
  #stderr = "";

  constructor(
    private readonly name: string,
    private readonly server: McpServer,
    { env, cwd, tag }: Placement,
  ) {
    const { url, token_env, command = "", args, env_from = {} } = server;
    this.#client.onclose = () => {
      this.isOpen = false;
    };
    if (url) {
      const headers = token_env ? { authorization: `Bearer ${secretOf(name, token_env, env)}` } : undefined;
      this.#transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
      return;
    }
    const secrets = Object.entries(env_from).map(([own, source]) => [own, secretOf(name, source, env)]);
    const variables = { ...commandEnvironment(env, []), ...server.env, ...Object.fromEntries(secrets) };
    this.#transport = new StdioClientTransport({
      command,
      args,
      cwd,
      env: { ...variables, ...tag, SIXPHASE_CONNECTION: this.#id },
      stderr: "pipe",
    });
    this.#transport.stderr?.on("data", (chunk) => {
      const all = this.#stderr + chunk;
      // Cut between words, since half of a secret would not be recognised.
      this.#stderr = all.length > STDERR_KEPT ? all.slice(-STDERR_KEPT).replace(/^\S*/, "") : all;
    });
  }

  start(signal: AbortSignal): Promise<void> {
    const seconds = Math.max(this.server.timeout_seconds, SLOWEST_START_SECONDS);
    return this.#attempt("could not be reached", signal, seconds, (options) =>
      this.#client.connect(this.#transport, options),
    );
  }

  async listTools(signal: AbortSignal): Promise<Tool[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const { tools } = await this.#attempt(
      "did not list its tools",
      signal,
      SLOWEST_START_SECONDS,
      (options) => this.#client.listTools(undefined, options),
    );
    return tools;
  }

  call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    return this.#attempt("gave no result", signal, this.server.timeout_seconds, (options) =>
      this.#client.callTool({ name, arguments: input }, options).catch((error) => {
        // The server answered with a refusal, so the session is sound.
        if (!(error instanceof ProtocolError)) throw error;
        return { isError: true, content: [{ type: "text" as const, text: error.message }] };
      }),
    );
  }

  /** Never fails. A server that has not gone when it was asked to is killed, with all that it started. */
  async close(): Promise<void> {
    this.isOpen = false;
    const transport = this.#transport;
    const goodbye =
      transport instanceof StdioClientTransport ? this.#client.close() : transport.terminateSession();
    await Promise.race([
      goodbye.catch(() => {}),
      new Promise((resolve) => setTimeout(resolve, GOODBYE_MS).unref()),
    ]);
    if (transport instanceof StdioClientTransport) killTagged(`SIXPHASE_CONNECTION=${this.#id}`);
    else await this.#client.close().catch(() => {});
  }

  async #attempt<T>(
    failed: string,
    cancel: AbortSignal,
    seconds: number,
    work: (options: { signal: AbortSignal; timeout: number }) => Promise<T>,
  ): Promise<T> {
    try {
      return await work({ signal: cancel, timeout: seconds * 1000 });
    } catch (error) {
      await this.close();
      cancel.throwIfAborted();
      const isLate = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
      const reason = isLate ? `it took over ${seconds} seconds` : messageOf(error) + cause;
      const printed = this.#stderr.trim() && `\nIt printed: ${this.#stderr.trim()}`;
      throw new McpFailure(
        `The MCP server "${this.name}" ${failed}: ${reason.replace(/\.$/, "")}.${printed}`,
      );
    }
  }
}

function secretOf(server: string, variable: string, env: Environment): string {
  const value = env[variable]?.trim();
  if (!value) throw new McpFailure(describeUnset(server, variable));
  return value;
}
