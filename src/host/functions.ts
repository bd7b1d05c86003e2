import { createRequire } from "node:module";
import { format } from "node:util";
import azure, { type InvocationContext } from "@azure/functions";
import type { DurableClient } from "durable-functions";
import type { Registrar } from "./registrar.js";

export type Log = (line: string) => void;

type Handler = (input: never, context: InvocationContext) => unknown;

/**
 * What the SDK makes of a generator or an entity. It hands those only to `@azure/functions`, whose registry is the
 * calling program's. This rests on the SDK's layout, so its version is pinned.
 */
const sdk: Record<"createOrchestrator" | "createEntityFunction", (body: unknown) => Handler> = createRequire(
  import.meta.url,
)("durable-functions/lib/src/util/testingUtils.js");

/** The app's functions other than its routes. */
export class Functions {
  /** The names of the functions that a timer calls. */
  readonly timers: string[] = [];
  /** The name of each queue's function. */
  readonly queues = new Map<string, string>();
  readonly #byName = new Map<string, Handler>();

  constructor(
    register: (registrar: Registrar) => void,
    readonly durableClient: DurableClient,
    private readonly log: Log,
  ) {
    const add = (name: string, handler: Handler): void => void this.#byName.set(name.toLowerCase(), handler);
    register({
      orchestration: (name, body) => add(name, sdk.createOrchestrator(body)),
      entity: (name, body) => add(name, sdk.createEntityFunction(body)),
      activity: (name, { handler }) => add(name, handler),
      storageQueue: (name, { queueName, handler }) => {
        this.queues.set(queueName, name);
        add(name, handler);
      },
      timer: (name, { handler }) => {
        this.timers.push(name);
        add(name, handler);
      },
      getClient: () => durableClient,
    });
  }

  async invoke(
    functionName: string,
    input: unknown,
    triggerMetadata?: Record<string, unknown>,
  ): Promise<unknown> {
    const handler = this.#byName.get(functionName.toLowerCase());
    if (!handler) throw new Error(`No function named "${functionName}" is registered.`);
    const logHandler = (_level: string, ...args: unknown[]): void => this.log(format(...args));
    return handler(
      input as never,
      new azure.InvocationContext({ functionName, triggerMetadata, logHandler }),
    );
  }
}
