import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Provider } from "@openfeature/server-sdk";
import { LRUCache } from "lru-cache";
import type { Environment } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import type { JobConfig } from "../config.js";

export interface Decision {
  value: boolean;
  provider: string;
  /** Why the provider could not decide, so that the config did. */
  failure?: string;
}

/** A real run's start is waiting. */
const TIME_LIMIT_MS = 1500;

export function flagOf(workflow: string): string {
  return `sixphase-${workflow.toLowerCase()}-variant-live`;
}

/** Reads flags through OpenFeature, which is loaded only once a workflow has a `shadow`. */
export class Flags {
  readonly #clients = new LRUCache<string, Promise<Client>>({ max: 8 });

  constructor(private readonly env: Environment) {}

  async read(flag: string, fallback: boolean, config: JobConfig): Promise<Decision> {
    const { provider } = config.service.flags;
    const ask = async (): Promise<Decision> => {
      const { value, errorCode, errorMessage } = await (await this.#client(config)).getBooleanDetails(
        flag,
        fallback,
      );
      return { value, provider, failure: errorCode && (errorMessage ?? errorCode) };
    };
    const giveUp = (failure: string): Decision => ({ value: fallback, provider, failure });
    return Promise.race([
      ask().catch((error) => giveUp(messageOf(error))),
      sleep(TIME_LIMIT_MS, undefined, { ref: false }).then(() => giveUp("It did not answer in time.")),
    ]);
  }

  /** The config is read afresh for each run, so each version of it gets an OpenFeature domain of its own. */
  #client({ service, workflows }: JobConfig): Promise<Client> {
    const configured = [...workflows.values()].flatMap(({ name, shadow }): [string, boolean][] =>
      shadow ? [[flagOf(name), shadow.live === true]] : [],
    );
    const domain = JSON.stringify([service.flags, configured]);
    const connect = async (): Promise<Client> => {
      const { OpenFeature } = await import("@openfeature/server-sdk");
      const provider =
        service.flags.provider === "flagsmith"
          ? await this.#flagsmith(service.flags.api_url)
          : await fromConfig(configured);
      // A provider that fails to start is still asked, and says why then.
      await OpenFeature.setProviderAndWait(domain, provider).catch(() => {});
      return OpenFeature.getClient(domain);
    };
    const client = this.#clients.get(domain) ?? connect();
    this.#clients.set(domain, client);
    return client;
  }

  async #flagsmith(apiUrl: string | undefined): Promise<Provider> {
    const environmentKey = this.env.SIXPHASE_FLAGSMITH_KEY?.trim();
    if (!environmentKey) throw new Error("SIXPHASE_FLAGSMITH_KEY is not set.");
    const [{ Flagsmith }, { FlagsmithOpenFeatureProvider }] = await Promise.all([
      import("flagsmith-nodejs"),
      import("@openfeature/flagsmith-provider"),
    ]);
    const client = new Flagsmith({
      environmentKey,
      apiUrl,
      retries: 0,
      requestTimeoutSeconds: TIME_LIMIT_MS / 1000,
    });
    // The provider's types name the CommonJS copy of this same class.
    return new FlagsmithOpenFeatureProvider(client as never);
  }
}

async function fromConfig(flags: readonly [string, boolean][]): Promise<Provider> {
  const { InMemoryProvider } = await import("@openfeature/server-sdk");
  const variants = { on: true, off: false };
  return new InMemoryProvider(
    Object.fromEntries(
      flags.map(([flag, isOn]) => [flag, { variants, defaultVariant: isOn ? "on" : "off", disabled: false }]),
    ),
  );
}
