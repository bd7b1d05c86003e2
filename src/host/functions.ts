import Module from "node:module";
import { format } from "node:util";
import azure, { type InvocationContext } from "@azure/functions";
import { type DurableClient, getClient } from "durable-functions";
import { messageOf } from "../errors.js";

export interface Binding {
  type: string;
  queueName?: string;
}

export interface RegisteredFunction {
  name: string;
  bindings: Record<string, Binding>;
  trigger: Binding;
  handler(input: unknown, context: InvocationContext): Promise<unknown>;
}

export type Log = (line: string) => void;

const HOUR_MS = 3_600_000;

/** What the SDK needs to build a client. Its requests never reach a socket: see durable-client.ts. */
const DURABLE_CLIENT = {
  taskHubName: "embedded",
  creationUrls: {},
  managementUrls: {},
  rpcBaseUrl: "http://embedded.invalid/",
};

/** The app's functions other than its routes, collected the way the Azure worker collects them. */
export class Functions {
  readonly #byName = new Map<string, RegisteredFunction>();

  constructor(
    register: () => void,
    private readonly log: Log,
  ) {
    const core = {
      setProgrammingModel: () => {},
      log: () => {},
      registerFunction: ({ name, bindings }: RegisteredFunction, handler: RegisteredFunction["handler"]) => {
        const trigger = Object.values(bindings).find(({ type }) => type.endsWith("Trigger")) ?? { type: "" };
        this.#byName.set(name.toLowerCase(), { name, bindings, trigger, handler });
      },
    };
    // `@azure/functions` finds its host by requiring this name, which no package provides.
    const { require } = Module.prototype;
    Module.prototype.require = function (this: Module, id: string) {
      return id === "@azure/functions-core" ? core : require.call(this, id);
    };
    try {
      register();
    } finally {
      Module.prototype.require = require;
    }
  }

  withTrigger(type: string): RegisteredFunction[] {
    return [...this.#byName.values()].filter(({ trigger }) => trigger.type === type);
  }

  /** A laptop is often off at the hour that a schedule names, so timer functions run now and then hourly. */
  startTimers(): void {
    const tick = (): void => {
      for (const { name } of this.withTrigger("timerTrigger"))
        this.invoke(name, { isPastDue: false }).catch((error) =>
          this.log(`${name} failed: ${messageOf(error)}`),
        );
    };
    tick();
    setInterval(tick, HOUR_MS).unref();
  }

  async invoke(name: string, input: unknown, triggerMetadata?: Record<string, unknown>): Promise<unknown> {
    const found = this.#byName.get(name.toLowerCase());
    if (!found) throw new Error(`No function named "${name}" is registered.`);

    const clients = Object.entries(found.bindings)
      .filter(([, { type }]) => type === "durableClient")
      .map(([name]) => name);
    return found.handler(input, this.#context(found.name, clients, triggerMetadata));
  }

  /** The client that a function would get from its input binding. */
  durableClient(): DurableClient {
    return getClient(this.#context("route", ["client"]));
  }

  #context(
    functionName: string,
    clients: string[],
    triggerMetadata?: Record<string, unknown>,
  ): InvocationContext {
    const extraInputs = clients.map((name) => ({ name, type: "durableClient" }));
    const context = new azure.InvocationContext({
      functionName,
      triggerMetadata,
      options: { extraInputs },
      logHandler: (_level, ...args) => this.log(format(...args)),
    });
    for (const input of extraInputs) context.extraInputs.set(input, DURABLE_CLIENT);
    return context;
  }
}
