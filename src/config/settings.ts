import { resolve } from "node:path";
import envPaths from "env-paths";
import { UserError } from "../errors.js";
import { readSandboxGroup, type SandboxGroupSettings } from "./sandbox-group.js";
import { endpointIn } from "./urls.js";

export type Environment = Readonly<Record<string, string | undefined>>;

/** What the environment decides. Everything else is in the config files. */
export interface Settings {
  home: string;
  configFolder: string | undefined;
  /** Folders and URL prefixes that runs may work on. */
  repos: string[] | "any";
  apiKey: string | undefined;
  baseUrl: string | undefined;
  /** A program's scripted model, which answers in place of the API. */
  scriptedModel?: typeof fetch;
  webhookSecret: string | undefined;
  sandbox: "auto" | "none";
  /** This process ends with its command, so it starts no work that the command does not wait for. */
  exitsSoon?: true;
  /** Where the embedded host listens, once it does. */
  address?: string;
  /** The Functions host turns away every key but its own, before Sixphase sees the request. */
  hostChecksKeys?: boolean;
  /** The management endpoint of the pool in whose sessions commands run. It outranks `sandbox`. */
  sessionPool: string | undefined;
  /** The same, for a group of sandboxes. */
  sandboxGroup?: SandboxGroupSettings;
  isOnAzure: boolean;
  /** The service's own environment, of which commands get a small part. */
  env: Environment;
}

export function readSettings(env: Environment): Settings {
  const sandbox = env.SIXPHASE_SANDBOX || "auto";
  if (sandbox !== "auto" && sandbox !== "none") {
    throw new UserError(`SIXPHASE_SANDBOX: "${sandbox}" is not allowed. Set it to "none", or unset it.`);
  }
  const [sessionPool, sandboxGroup] = [
    poolEndpoint(env.SIXPHASE_SESSION_POOL?.trim()),
    readSandboxGroup(env),
  ];
  if (sessionPool && sandboxGroup)
    throw new UserError("SIXPHASE_SESSION_POOL and SIXPHASE_SANDBOX_GROUP are both set. Unset one of them.");
  return {
    home: resolve(env.SIXPHASE_HOME || defaultHome()),
    configFolder: env.SIXPHASE_CONFIG ? resolve(env.SIXPHASE_CONFIG) : undefined,
    repos: (env.SIXPHASE_REPOS ?? "")
      .split(",")
      .map((entry) => entry.trim())
      .filter(Boolean),
    apiKey: env.ANTHROPIC_API_KEY?.trim() || undefined,
    baseUrl: env.ANTHROPIC_BASE_URL?.trim() || undefined,
    webhookSecret: env.SIXPHASE_WEBHOOK_SECRET?.trim() || undefined,
    sandbox,
    sessionPool,
    sandboxGroup,
    isOnAzure: Boolean(env.WEBSITE_INSTANCE_ID || env.CONTAINER_APP_NAME || env.IDENTITY_ENDPOINT),
    env,
  };
}

/** Whether commands run on another machine. */
export function usesSessions({ sessionPool, sandboxGroup }: Settings): boolean {
  return Boolean(sessionPool ?? sandboxGroup);
}

/** Every request to it carries a token. */
function poolEndpoint(text: string | undefined): string | undefined {
  if (!text) return undefined;
  const endpoint = endpointIn(text);
  if (endpoint) return endpoint;
  throw new UserError(
    "SIXPHASE_SESSION_POOL is not a plain https URL. Set it to the pool's poolManagementEndpoint, or unset it.",
  );
}

function defaultHome(): string {
  // env-paths files XDG_STATE_HOME under "log". macOS keeps state with application data.
  const paths = envPaths("sixphase", { suffix: "" });
  return process.platform === "darwin" ? paths.data : paths.log;
}
