import type { Environment } from "../../config/settings.js";
import type { RunSpec } from "../../runs/spec.js";
import type { Connection } from "./connection.js";
import { McpFailure } from "./failure.js";

/** A run that waits for a person, or has moved to another machine, should hold no process here. */
const IDLE_MS = 600_000;

/** This machine's sessions with MCP servers. Each belongs to one run, and is only a cache: a lost one is opened again. */
export class McpServers {
  readonly #byRun = new Map<string, { connections: Map<string, Connection>; idle?: NodeJS.Timeout }>();

  constructor(private readonly env: Environment) {}

  /** A run takes one step at a time, and makes one of these calls at a time. */
  async use<T>(
    spec: RunSpec,
    name: string,
    { tag, signal }: { tag: Record<string, string>; signal: AbortSignal },
    work: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    const server = spec.mcp_servers?.[name];
    if (!server) throw new McpFailure(`This run has no MCP server "${name}".`);
    const held = this.#byRun.get(spec.id) ?? { connections: new Map<string, Connection>(), idle: undefined };
    this.#byRun.set(spec.id, held);
    clearTimeout(held.idle);
    try {
      let connection = held.connections.get(name);
      if (!connection?.isOpen) {
        await connection?.close();
        const { Connection } = await import("./connection.js");
        connection = new Connection(name, server, { env: this.env, cwd: spec.hook_folder, tag });
        held.connections.set(name, connection);
        await connection.start(signal);
      }
      return await work(connection);
    } finally {
      held.idle = setTimeout(() => this.release(spec.id).catch(() => {}), IDLE_MS).unref();
    }
  }

  async releaseAll(): Promise<void> {
    await Promise.all([...this.#byRun.keys()].map((id) => this.release(id)));
  }

  async release(runId: string): Promise<void> {
    const held = this.#byRun.get(runId);
    this.#byRun.delete(runId);
    clearTimeout(held?.idle);
    await Promise.all([...(held?.connections.values() ?? [])].map((connection) => connection.close()));
  }
}
