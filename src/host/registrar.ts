import type { app, InvocationContext } from "@azure/functions";
import type * as df from "durable-functions";

/** How functions reach a host. On Azure it is the two SDKs, whose registries the whole process shares. */
export interface Registrar {
  orchestration(name: string, handler: df.OrchestrationHandler): unknown;
  entity<State>(name: string, handler: df.EntityHandler<State>): void;
  activity(name: string, options: df.ActivityOptions): unknown;
  storageQueue: typeof app.storageQueue;
  timer: typeof app.timer;
  getClient(context: InvocationContext): df.DurableClient;
}

/** The embedded host has a router of its own. */
export interface RegistrarWithHttp extends Registrar {
  http: typeof app.http;
}
