import azure from "@azure/functions";
import { type DurableClient, getClient } from "durable-functions";
import type { Engine } from "./engine.js";

interface ClientRequest {
  method: string;
  url: string;
  data?: string;
}

interface ClientResponse {
  status: number;
  data?: unknown;
}

const BINDING = { name: "client", type: "durableClient" };
const NOWHERE = {
  taskHubName: "embedded",
  creationUrls: {},
  managementUrls: {},
  rpcBaseUrl: "http://embedded.invalid/",
};

/**
 * The SDK's `DurableClient` talks HTTP to its host, through an axios instance of its own. Giving that one an adapter
 * keeps the calls in this process: there is no management port to protect, and no proxy to bypass.
 */
export function durableClientOf(engine: Engine): DurableClient {
  const context = new azure.InvocationContext({ options: { extraInputs: [BINDING] } });
  context.extraInputs.set(BINDING, NOWHERE);
  const client = getClient(context);
  const { defaults } = Object(client).axiosInstance;
  defaults.adapter = async (config: ClientRequest) => ({
    headers: {},
    config,
    ...(await answer(engine, config)),
  });
  return client;
}

async function answer(
  engine: Engine,
  { method, url, data = "null" }: ClientRequest,
): Promise<ClientResponse> {
  const { pathname, searchParams } = new URL(url);
  const [collection, first = "", second = "", third = ""] = pathname.split("/").slice(1);
  const entityId = `@${first.toLowerCase()}@${second}`;
  const isEntity = first.startsWith("@");
  const time = new Date().toISOString();

  switch (`${method} ${collection}`) {
    case "post orchestrators": {
      const execution = {
        name: first,
        version: searchParams.get("version") ?? undefined,
        input: JSON.parse(data),
        time,
      };
      return (await engine.start(second, execution))
        ? { status: 202, data: { id: second } }
        : { status: 409 };
    }
    case "get instances": {
      // A finished orchestration leaves no history here: its outcome is in the run store.
      const found = await engine.journal(first).read();
      if (!found) return { status: 404 };
      const times = { createdTime: found.execution.time, lastUpdatedTime: time };
      return {
        status: 202,
        data: { ...found.execution, ...times, instanceId: first, runtimeStatus: "Running", output: null },
      };
    }
    case "post instances":
      // The app terminates only what it has found damaged.
      if (second === "terminate") {
        await (isEntity ? engine.entities.setAsideIfDamaged(first) : engine.setAside(first));
        return { status: 202 };
      }
      if (second !== "raiseEvent") break;
      return { status: (await engine.raise(first, third, data)) ? 202 : 404 };
    case "delete instances":
      await (isEntity ? engine.entities.purge(first) : engine.journal(first).purge());
      return { status: 200, data: { instancesDeleted: 1 } };
    case "post entities":
      await engine.entities.operate(entityId, searchParams.get("op") ?? "", JSON.parse(data));
      return { status: 202 };
    case "get entities": {
      const state = await engine.entities.read(entityId);
      return state ? { status: 200, data: state } : { status: 404 };
    }
  }
  return { status: 501, data: `The embedded host does not implement ${method} ${pathname}.` };
}
