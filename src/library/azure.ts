// What `import … from "sixphase/azure"` gives.

import type { FunctionInput, InvocationContext } from "@azure/functions";
import { input } from "durable-functions";
import { z } from "zod";
import { AZURE, registerWithAzure } from "../../functions/azure.js";
import { asGuest } from "../../functions/guest.js";
import { Client } from "../api/client.js";
import { Router } from "../host/router.js";
import { Agents } from "./agents.js";
import type { ProgramOptions } from "./options.js";
import { readOptions } from "./program.js";

export interface AzureOptions<Schemas = Record<string, unknown>, ToolName extends string = string>
  extends ProgramOptions<Schemas, ToolName> {
  /** Also serves the HTTP API and the page. That turns on HTTP streams for the whole app, and needs an empty `routePrefix`. */
  routes?: boolean;
}

export interface Registered<Schemas> {
  /** For the `extraInputs` of each function that calls `agents`. */
  input: FunctionInput;
  agents(context: InvocationContext): Agents<Schemas>;
}

/** Adds Sixphase's functions to the program's own Functions app. Call it once, as the app starts. */
export function registerSixphase<Schemas = Record<string, unknown>, const ToolName extends string = never>(
  options: AzureOptions<Schemas, ToolName> = {},
): Registered<Schemas> {
  const { settings, program } = readOptions(options as ProgramOptions, { routes: z.boolean().optional() });
  const app = asGuest(AZURE);
  const services = registerWithAzure(app, settings, { routes: options.routes ?? false, program });
  return {
    input: input.durableClient(),
    agents(context) {
      const durable = app.getClient(context);
      const router = new Router({ ...services, durable: async () => durable }, (error) =>
        context.error(error),
      );
      const client = new Client({ url: "http://localhost" }, (request) => router.call(request));
      return new Agents(client, (_id, watch) => watch());
    },
  };
}
