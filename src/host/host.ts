import { format } from "node:util";
import { loadHandlers } from "../api/respond.js";
import { assemble, type Program, type Services } from "../app.js";
import type { Settings } from "../config/settings.js";
import { DiskStorage } from "../storage/disk.js";
import { type AllLazy, type Lazy, lazy } from "../system/lazy.js";
import { onExit } from "../system/on-exit.js";
import { Engine } from "./engine.js";
import type { Functions, Log } from "./functions.js";
import { reasonToLeave } from "./needs.js";
import { Queues } from "./queues.js";
import type { Registrar } from "./registrar.js";
import { Router } from "./router.js";
import { runTimers } from "./timers.js";

export interface Host {
  settings: Settings;
  services: AllLazy<Services>;
  functions: Lazy<Functions>;
  engine: Engine;
  queues: Queues;
  router: Router;
  /** Calls the timer functions until the host closes. */
  startTimers(): Promise<void>;
  /** Lets each step that is under way end, and starts no other. What is unfinished can be carried on by any host. */
  close(): Promise<void>;
}

/** The module of the Functions app that registers all but its routes. */
type Registrations = () => Promise<{ register(services: AllLazy<Services>, registrar: Registrar): void }>;

/**
 * Puts the app into this process. It works on no run until one is started or adopted, and until then
 * it loads neither the functions nor the SDKs that they are registered with.
 */
export function createHost(
  settings: Settings,
  registrations: Registrations,
  log: Log,
  program?: Program,
): Host {
  const functions: Lazy<Functions> = lazy(async () => {
    const [{ Functions }, { durableClientOf }, { register }] = await Promise.all([
      import("./functions.js"),
      import("./durable-client.js"),
      registrations(),
      loadHandlers(),
    ]);
    return new Functions((registrar) => register(services, registrar), durableClientOf(engine), log);
  });
  const storage = new DiskStorage(settings.home, log);
  const engine: Engine = new Engine(storage, functions, log, (id) => reasonToLeave(id, services));
  const queues = new Queues(storage, functions, log);
  const services = assemble(settings, storage, (queue, text) => queues.send(queue, text), {
    examineEngine: (id) => engine.damageOf(id),
    program,
  });
  const durable = lazy(async () => (await functions()).durableClient);
  const router = new Router({ ...services, durable }, (error) => log(format(error)));

  let timers: Promise<void> | undefined;
  const forgetExit = onExit(() => {
    services.workspaces.loaded?.stopCommands();
    engine.releaseAll();
  });
  return {
    settings,
    services,
    functions,
    engine,
    queues,
    router,
    async startTimers() {
      timers ??= runTimers(await functions(), engine.closing, log);
    },
    async close() {
      await Promise.all([engine.close(), timers]);
      await Promise.all([services.mcp.loaded?.releaseAll(), (await services.telemetry()).flush()]);
      forgetExit();
    },
  };
}
