import { setTimeout as sleep } from "node:timers/promises";
import type { Logger, Provider } from "@openfeature/server-sdk";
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

/** A failure becomes a notice on the run. */
const QUIET: Logger = { error() {}, warn() {}, info() {}, debug() {} };

export function flagOf(workflow: string): string {
  return `sixphase-${workflow.toLowerCase()}-variant-live`;
}

/**
 * Reads flags from an OpenFeature provider, which is loaded only when it is needed. The provider is asked directly,
 * since the SDK's one API is the whole process's, and has the hooks, handlers and context of a program that embeds this.
 */
export class Flags {
  /** By address, since the config is read afresh for each run. */
  readonly #providers = new LRUCache<string, Promise<Provider>>({ max: 8 });

  constructor(private readonly env: Environment) {}

  async read(flag: string, configured: boolean, config: JobConfig): Promise<Decision> {
    const { provider, api_url = "" } = config.service.flags;
    if (provider === "config") return { value: configured, provider };
    const giveUp = (failure: string): Decision => ({ value: configured, provider, failure });
    const ask = async (): Promise<Decision> => {
      const source = this.#providers.get(api_url) ?? this.#flagsmith(api_url || undefined);
      this.#providers.set(api_url, source);
      const found = await (await source).resolveBooleanEvaluation(flag, configured, {}, QUIET);
      return found.errorCode
        ? giveUp(found.errorMessage ?? found.errorCode)
        : { value: found.value, provider };
    };
    return Promise.race([
      ask().catch((error) => giveUp(messageOf(error))),
      sleep(TIME_LIMIT_MS, undefined, { ref: false }).then(() => giveUp("It did not answer in time.")),
    ]);
  }

  /** Its `initialize` only fetches the flags, as each evaluation does anyway. */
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
