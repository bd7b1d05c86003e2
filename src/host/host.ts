import type { Settings } from "../config/settings.js";
import { assemble, type Services } from "../services.js";
import { DiskStorage } from "../storage/disk.js";
import { connectDurableClient } from "./durable-client.js";
import { Engine } from "./engine.js";
import { Functions, type Log } from "./functions.js";
import { Queues } from "./queues.js";
import { type Access, route } from "./router.js";

export interface Host {
  services: Services;
  functions: Functions;
  engine: Engine;
  queues: Queues;
  handle(request: Request, access: Access): Promise<Response>;
}

/** Loads the app into this process. It works on no run until one is started or adopted. */
export function createHost(settings: Settings, register: (services: Services) => void, log: Log): Host {
  const storage = new DiskStorage(settings.home, log);
  const queues = new Queues(storage, () => functions, log);
  const services = assemble(settings, storage, (queue, text) => queues.send(queue, text));
  const functions: Functions = new Functions(() => register(services), log);
  const engine = new Engine(storage, functions, log);
  connectDurableClient(engine);

  process.once("exit", () => {
    services.workspaces.stopCommands();
    engine.releaseAll();
  });
  return {
    services,
    functions,
    engine,
    queues,
    handle: (request, access) => route(functions, request, access),
  };
}
