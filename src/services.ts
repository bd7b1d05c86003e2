import type { Settings } from "./config/settings.js";
import type { EvaluationStore } from "./evidence/evaluation/store.js";
import type { BatchStore } from "./features/batch.js";
import type { Secrets } from "./guards/secrets.js";
import type { Flags } from "./launch/flags.js";
import type { McpServers } from "./mcp/servers.js";
import type { ModelClient } from "./model/client.js";
import type { Treasury } from "./money/treasury.js";
import { RunStore } from "./runs/store.js";
import type { SendToQueue } from "./storage/queue.js";
import type { Storage } from "./storage/storage.js";
import { type AllLazy, lazy } from "./system/lazy.js";
import { Telemetry } from "./telemetry/telemetry.js";
import type { Workspaces } from "./workspace/workspaces.js";

export interface Services {
  settings: Settings;
  store: RunStore;
  workspaces: Workspaces;
  model: ModelClient;
  treasury: Treasury;
  secrets: Secrets;
  mcp: McpServers;
  batches: BatchStore;
  evaluations: EvaluationStore;
  telemetry: Telemetry;
  flags: Flags;
  sendToQueue: SendToQueue;
}

/** The one place where the app's parts are put together. Each host brings its own storage and queue. */
export function assemble(settings: Settings, storage: Storage, sendToQueue: SendToQueue): AllLazy<Services> {
  const { env } = settings;
  const telemetry = new Telemetry(settings);
  const store = new RunStore(storage, (run, events) => telemetry.stored(run, events));
  return {
    settings: async () => settings,
    store: async () => store,
    telemetry: async () => telemetry,
    sendToQueue: async () => sendToQueue,
    workspaces: lazy(async () => new (await import("./workspace/workspaces.js")).Workspaces(settings, store)),
    model: lazy(async () => (await import("./model/client.js")).createModelClient(settings, store)),
    treasury: lazy(async () => new (await import("./money/treasury.js")).Treasury(storage)),
    secrets: lazy(async () => new (await import("./guards/secrets.js")).Secrets(env)),
    mcp: lazy(async () => new (await import("./mcp/servers.js")).McpServers(env)),
    batches: lazy(async () => new (await import("./features/batch.js")).BatchStore(storage)),
    evaluations: lazy(
      async () => new (await import("./evidence/evaluation/store.js")).EvaluationStore(storage),
    ),
    flags: lazy(async () => new (await import("./launch/flags.js")).Flags(env)),
  };
}
