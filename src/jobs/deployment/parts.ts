// The parts of a deployment that can be tried by themselves, each in one request.

import { requireReady } from "../../runs/pin.js";
import type { SendToQueue } from "../../storage/storage.js";
import { within } from "../../system/time-limit.js";
import type { Telemetry } from "../../telemetry/telemetry.js";
import { cleanUp } from "./cleanup.js";
import { tryEntity } from "./entity.js";
import { ok, type Part, problem, type Verdict } from "./findings.js";
import { tryQueue } from "./queue.js";
import { describeError, remediesFor } from "./remedies.js";
import type { CheckServices } from "./runs.js";
import { examineSecrets } from "./secrets.js";
import { tryStorage } from "./storage.js";
import { TELEMETRY_REMEDY, tryTelemetry } from "./telemetry.js";

type Services = CheckServices & { sendToQueue: SendToQueue; telemetry: Telemetry };

/** It never rejects, and is over within the limit, give or take the queue's clearing up. */
export async function tryPart(services: Services, part: Part, seconds: number): Promise<Verdict> {
  return services.secrets.redactAll(await verdictOn(services, part, seconds));
}

async function verdictOn(services: Services, part: Part, seconds: number): Promise<Verdict> {
  const { store, settings, durable, sendToQueue } = services;
  const remedies = remediesFor(settings);
  const attempt = (work: (signal: AbortSignal) => Promise<Verdict>, remedy: string): Promise<Verdict> =>
    within(seconds, work).catch((error) => problem(describeError(error), remedy));

  switch (part) {
    case "config":
      return attempt(
        () => examineConfig(services),
        'On Azure, give a key in the shell of "azd up". The config is in infra/config/, and "azd deploy" applies it.',
      );
    case "secrets":
      return examineSecrets(settings.env);
    case "storage":
      return attempt(() => tryStorage(store.storage), remedies.storage);
    case "queue":
      return tryQueue(store.storage, sendToQueue, seconds, remedies);
    case "entity":
      return attempt((signal) => tryEntity(durable, signal), remedies.entity);
    case "telemetry":
      return attempt(() => tryTelemetry(services.telemetry), TELEMETRY_REMEDY);
    case "cleanup": {
      const remedy =
        "The check's runs may be left in the list. The next check removes them, once the other parts work.";
      return { ...(await attempt((signal) => cleanUp(services, signal), remedy)), may_pass: undefined };
    }
  }
}

/** The scripted runs need neither the operator's config nor a key, and real ones need both. */
async function examineConfig({ loadConfig, settings }: Services): Promise<Verdict> {
  const config = await loadConfig();
  requireReady(config, settings);
  if (config.warnings.length > 0) return { status: "warning", detail: config.warnings.join("\n") };
  return ok("can be read, and has a way to its models, which were not called");
}
