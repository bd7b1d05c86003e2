import { z } from "zod";
import type { SandboxGroupSettings } from "../../config/sandbox-group.js";
import { WorkspaceError } from "../git/history.js";
import { type AzureClient, describeReply, isDenial, isPassing, type Reply } from "./azure-client.js";
import { HostStarting, HostUnavailable, type RunnerRequest } from "./host.js";

export const GROUP = "sandbox group";

export type Labels = Record<string, string>;

interface Call {
  method: RunnerRequest["method"];
  /** From the group's own. */
  path: string;
  query?: Record<string, string>;
  body?: object;
  signal?: AbortSignal;
}

/** The version that Microsoft's own clients have been run against. Later ones create with POST, not PUT. */
const API_VERSION = "2026-02-01-preview";
const SCOPE = "https://management.azuredevcompute.io/.default";
const PAGE_SIZE = 100;
const ROLES_TAKE_MS = 600_000;

const DEPLOYMENT = "sixphase-deployment";

/** An id goes into a path. */
export const idSchema = z.string().regex(/^[\w-]+$/);
export const labelsSchema = z.record(z.string(), z.string()).nullish();

/** The data plane of a group of Container Apps Sandboxes, as far as it holds what this deployment made. */
export class GroupApi {
  constructor(
    private readonly client: AzureClient,
    private readonly settings: SandboxGroupSettings,
  ) {}

  /** Whether a refusal may only mean that a new role has not taken effect yet. */
  get isNewlyDeployed(): boolean {
    return Date.now() - this.settings.deployedAt < ROLES_TAKE_MS;
  }

  labelled(labels: Labels): Labels {
    return { [DEPLOYMENT]: this.settings.deployment, ...labels };
  }

  async read<Schema extends z.ZodType>(schema: Schema, call: Call): Promise<z.infer<Schema>> {
    return parse(schema, this.#accepted(await this.#send(call), call), call);
  }

  /** Resolves to undefined if there is no such thing. */
  async find<Schema extends z.ZodType>(schema: Schema, call: Call): Promise<z.infer<Schema> | undefined> {
    const reply = await this.#send(call);
    return reply.status === 404 ? undefined : parse(schema, this.#accepted(reply, call), call);
  }

  /** For a call whose answer is not needed, about something that may be gone. */
  async tell(call: Call): Promise<void> {
    const reply = await this.#send(call);
    if (reply.status !== 404) this.#accepted(reply, call);
  }

  async list<Item extends { id: string; labels?: Labels | null }>(
    item: z.ZodType<Item>,
    path: string,
    signal?: AbortSignal,
  ): Promise<Item[]> {
    const { deployment } = this.settings;
    const found = new Map<string, Item>();
    for (let page = 1, isLast = false; !isLast; page++) {
      const query = { labels: `${DEPLOYMENT}=${deployment}`, Page: `${page}`, PageSize: `${PAGE_SIZE}` };
      const items = await this.read(z.array(item), { method: "GET", path, query, signal });
      isLast = items.length < PAGE_SIZE || items.every(({ id }) => found.has(id));
      for (const each of items) found.set(each.id, each);
    }
    // What is listed may be deleted, so the server's filter is not taken on trust.
    return [...found.values()].filter(({ labels }) => labels?.[DEPLOYMENT] === deployment);
  }

  #send({ method, path, query, body, signal }: Call): Promise<Reply> {
    const url = new URL(`${this.settings.url}/${path}`);
    url.search = String(new URLSearchParams({ ...query, "api-version": API_VERSION }));
    const content = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
    return this.client.send(url, SCOPE, { method, signal, ...content });
  }

  #accepted(reply: Reply, { method, path }: Call): string {
    if (reply.status < 300) return reply.text;
    const answer = describeReply(reply);
    if (isPassing(reply)) throw new HostUnavailable(GROUP, answer, reply.retryAfterMs);
    if (isDenial(reply) && this.isNewlyDeployed)
      throw new HostStarting(GROUP, `${answer}, which may pass once the service's new role takes effect`);
    throw new WorkspaceError(
      `The sandbox group at ${this.settings.url} answered ${method} ${path} with ${answer}. ${adviceFor(reply)}`,
    );
  }
}

function adviceFor(reply: Reply): string {
  if (isDenial(reply))
    return `Give the service's identity the role "Container Apps SandboxGroup Data Owner" on the group, as \`azd up\` does.`;
  if (reply.status === 404)
    return "Check that SIXPHASE_SANDBOX_GROUP names a group that exists, or run `azd up`.";
  return "Check that the subscription's quota of sandbox cores in that region has room for SIXPHASE_SESSION_CORES.";
}

function parse<Schema extends z.ZodType>(schema: Schema, text: string, call: Call): z.infer<Schema> {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new WorkspaceError(
      `The sandbox group's answer to ${call.method} ${call.path} cannot be read. Azure may have changed version ${API_VERSION} of its API: upgrade Sixphase.`,
    );
  }
}
