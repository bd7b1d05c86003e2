import type Anthropic from "@anthropic-ai/sdk";
import type { Model, ProviderName } from "../config/models.js";
import type { Settings } from "../config/settings.js";
import { isHttpUrl, isPlainUrl } from "../config/urls.js";

export type MessagesApi = Pick<Anthropic["messages"], "stream" | "countTokens">;

export interface Provider {
  name: string;
  /** Why no call could succeed with these settings. The SDK would report each as a connection error, to be waited out. */
  findProblem(settings: Settings): string | undefined;
  connect(settings: Settings): Promise<MessagesApi>;
  /** Where the calls go, and the variable that says so. */
  endpoint(settings: Settings): { address: string; variable: string };
  /** What to do about a refusal, by its HTTP status. */
  advice(model: string): Record<number, string>;
}

/** A gateway can hold back a long tool call until it is whole, and giving up on one wastes all that it cost. */
const SILENCE_LIMIT_MS = 5 * 60_000;
// Retries wait on durable timers instead, where they hold no worker and survive a restart.
const OPTIONS = {
  maxRetries: 0,
  timeout: SILENCE_LIMIT_MS,
  streamIdleTimeout: SILENCE_LIMIT_MS,
  openTelemetry: false,
} as const;
const FOUNDRY_SCOPE = "https://ai.azure.com/.default";

const anthropic: Provider = {
  name: "The Anthropic API",
  findProblem({ apiKey, baseUrl }) {
    if (apiKey) return badKey("ANTHROPIC_API_KEY", apiKey) ?? badUrl("ANTHROPIC_BASE_URL", baseUrl);
    return 'ANTHROPIC_API_KEY is not set. Set it to a key from the Claude Console, or try "sixphase demo", which needs none.';
  },
  async connect({ apiKey, baseUrl }) {
    const { Anthropic } = await import("@anthropic-ai/sdk");
    return new Anthropic({ apiKey, authToken: null, baseURL: baseUrl, ...OPTIONS }).messages;
  },
  endpoint: ({ baseUrl }) => ({ address: baseUrl ?? "", variable: "ANTHROPIC_BASE_URL" }),
  advice: (model) => ({
    401: "The API key was rejected: check ANTHROPIC_API_KEY.",
    403: `Check that the key in ANTHROPIC_API_KEY may use ${model}.`,
    404: `Check the model id "${model}" in workflows.yaml, and ANTHROPIC_BASE_URL if it is set.`,
  }),
};

const foundry: Provider = {
  name: "Microsoft Foundry",
  findProblem(settings) {
    const { apiKey, resource, baseURL } = foundrySettings(settings);
    if (!resource === !baseURL)
      return 'models.yaml has "provider: foundry", so set either ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL.';
    if (resource && !/^[a-z\d-]+$/i.test(resource))
      return "ANTHROPIC_FOUNDRY_RESOURCE is not the name of a resource. Put a URL in ANTHROPIC_FOUNDRY_BASE_URL.";
    if (!apiKey && !settings.env.IDENTITY_ENDPOINT)
      return "ANTHROPIC_FOUNDRY_API_KEY is not set, and this machine has no managed identity to use in its place.";
    return badKey("ANTHROPIC_FOUNDRY_API_KEY", apiKey) ?? badUrl("ANTHROPIC_FOUNDRY_BASE_URL", baseURL);
  },
  async connect(settings) {
    const { AnthropicFoundry } = await import("@anthropic-ai/foundry-sdk");
    const options = { ...foundrySettings(settings), ...OPTIONS };
    if (options.apiKey) return new AnthropicFoundry(options).messages;
    const identity = (await import("../storage/identity.js")).managedIdentity(settings.env);
    const azureADTokenProvider = async (): Promise<string> => (await identity.getToken(FOUNDRY_SCOPE)).token;
    return new AnthropicFoundry({ ...options, azureADTokenProvider }).messages;
  },
  endpoint(settings) {
    const { resource = "", baseURL } = foundrySettings(settings);
    return baseURL
      ? { address: baseURL, variable: "ANTHROPIC_FOUNDRY_BASE_URL" }
      : { address: resource, variable: "ANTHROPIC_FOUNDRY_RESOURCE" };
  },
  advice: (deployment) => ({
    401: "Check ANTHROPIC_FOUNDRY_API_KEY, or that the managed identity has the Cognitive Services User role.",
    403: "Check that the key or the managed identity may use this Foundry resource.",
    404: `Check that the resource has a deployment named "${deployment}", or name it under "deployment" in models.yaml.`,
  }),
};

/** These two are not among `PROVIDERS`, since they are no way to a model. The first is for the check of a deployment. */
const scripted: Provider = {
  name: "The scripted model",
  findProblem: () => undefined,
  connect: async () => answeredBy((await import("./scripted.js")).playScript),
  endpoint: () => ({ address: "", variable: "the script" }),
  advice: () => ({}),
};

const program: Provider = {
  ...scripted,
  name: "The program's scripted model",
  findProblem: ({ scriptedModel }) => (scriptedModel ? undefined : "This process has no scripted model."),
  connect: ({ scriptedModel }) => answeredBy(scriptedModel),
};

/** The reply is read as a real one is, and nothing is sent. */
async function answeredBy(standIn: typeof fetch | undefined): Promise<MessagesApi> {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const nowhere = { apiKey: "scripted", authToken: null, baseURL: "http://scripted.invalid" };
  return new Anthropic({ ...nowhere, fetch: standIn, ...OPTIONS }).messages;
}

export const PROVIDERS: Record<ProviderName, Provider> = { anthropic, foundry };

/** Where a model is served, and what it is called there. */
export function routeTo({ id, provider = "anthropic", deployment = id }: Model): {
  provider: Provider;
  name: string;
} {
  return {
    provider: { ...PROVIDERS, scripted, program }[provider],
    name: provider === "foundry" ? deployment : id,
  };
}

/** Whether there is any way to a model. Without one, carrying on with a run could only fail it. */
export function canReachModel(settings: Settings): boolean {
  return Object.values(PROVIDERS).some((provider) => !provider.findProblem(settings));
}

function foundrySettings({ env }: Settings): { apiKey?: string; resource?: string; baseURL?: string } {
  return {
    apiKey: env.ANTHROPIC_FOUNDRY_API_KEY?.trim() || undefined,
    resource: env.ANTHROPIC_FOUNDRY_RESOURCE?.trim() || undefined,
    baseURL: env.ANTHROPIC_FOUNDRY_BASE_URL?.trim() || undefined,
  };
}

function badKey(name: string, key = ""): string | undefined {
  return /[^!-~]/.test(key)
    ? `${name} holds a space or a character that no key has. Copy it again.`
    : undefined;
}

function badUrl(name: string, url: string | undefined): string | undefined {
  if (!url || isPlainUrl(url)) return undefined;
  return isHttpUrl(url)
    ? `${name} holds a user name or a password, which cannot be sent that way. Take it out.`
    : `${name} is not an http or https URL. Correct it or unset it.`;
}
