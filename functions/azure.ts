import { app } from "@azure/functions";
import * as df from "durable-functions";
import { readAccessSettings } from "../src/api/access-settings.js";
import { assemble, type Program, type Services } from "../src/app.js";
import type { Settings } from "../src/config/settings.js";
import type { RegistrarWithHttp } from "../src/host/registrar.js";
import { queueSender, runContainer } from "../src/storage/azure-account.js";
import { BlobStorage } from "../src/storage/blob.js";
import type { AllLazy } from "../src/system/lazy.js";
import { register } from "./register.js";
import { registerRoutes } from "./routes.js";

export const AZURE: RegistrarWithHttp = {
  http: app.http,
  ...df.app,
  storageQueue: app.storageQueue,
  timer: app.timer,
  getClient: df.getClient,
};

/** Puts Sixphase into the Functions app that this process is. */
export function registerWithAzure(
  registrar: RegistrarWithHttp,
  settings: Settings,
  { routes, program }: { routes: boolean; program?: Program },
): AllLazy<Services> {
  const { env } = settings;
  const access = readAccessSettings(settings);
  const storage = new BlobStorage(runContainer(env));
  const services = assemble({ ...settings, hostChecksKeys: !access }, storage, queueSender(env), { program });
  if (routes) registerRoutes(services, registrar, storage, access);
  register(services, registrar);
  return services;
}
