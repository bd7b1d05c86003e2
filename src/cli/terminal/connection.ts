import { resolve } from "node:path";
import { Client } from "../../api/client.js";
import { readSettings, type Settings } from "../../config/settings.js";
import { isHttpUrl } from "../../config/urls.js";
import { UserError } from "../../errors.js";
import type { Host } from "../../host/host.js";
import { canReachModel } from "../../models/providers.js";
import { isRemote } from "../../workspace/git/location.js";
import { say } from "./terminal.js";

export interface Connection {
  client: Client;
  /** Present when the app runs inside this process. */
  host?: Host;
}

const embedded: Host[] = [];

/** Every command is a client of the HTTP API: of SIXPHASE_URL if that is set, or else of a host in this process. */
export async function connect(): Promise<Connection> {
  const { SIXPHASE_URL: url, SIXPHASE_KEY: key } = process.env;
  if (!url) return embed({ ...readSettings(process.env), repos: "any", exitsSoon: true });
  if (!isHttpUrl(url)) {
    throw new UserError(`SIXPHASE_URL: "${url}" is not an http or https URL.`);
  }
  return { client: new Client({ url, key }) };
}

export async function embed(settings: Settings): Promise<Required<Connection>> {
  // Loaded on demand: a client of a remote service needs none of it.
  const { createHost } = await import("../../host/host.js");
  const host = createHost(settings, () => import("../../../functions/register.js"), say);
  embedded.push(host);
  return { host, client: new Client({ url: "http://localhost" }, (request) => host.router.call(request)) };
}

/** Gives the last spans a moment to leave before the process exits. */
export async function disconnect(): Promise<void> {
  await Promise.all(embedded.map(async ({ services }) => (await services.telemetry()).flush()));
}

/** A relative path means nothing to a service that runs somewhere else. */
export function repoArgument(repo: string): string {
  return isRemote(repo) || repo.startsWith("file:") ? repo : resolve(repo);
}

export function requireKey({ host }: Connection): void {
  if (host && !canReachModel(host.settings)) {
    throw new UserError(
      "ANTHROPIC_API_KEY is not set. Set it and resume again: the run has been left as it is.",
    );
  }
}
