import type { Settings } from "./config/settings.js";
import { EvaluationStore } from "./evidence/evaluation/store.js";
import { BatchStore } from "./features/batch.js";
import { Secrets } from "./guards/secrets.js";
import { Flags } from "./launch/flags.js";
import { McpServers } from "./mcp/servers.js";
import { createModelClient, type ModelClient } from "./model/client.js";
import { Treasury } from "./money/treasury.js";
import { RunStore } from "./runs/store.js";
import type { SendToQueue } from "./storage/queue.js";
import type { Storage } from "./storage/storage.js";
import { Telemetry } from "./telemetry/telemetry.js";
import { Workspaces } from "./workspace/workspaces.js";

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
export function assemble(settings: Settings, storage: Storage, sendToQueue: SendToQueue): Services {
  const telemetry = new Telemetry(settings);
  const store = new RunStore(storage, (run, events) => telemetry.stored(run, events));
  return {
    settings,
    store,
    workspaces: new Workspaces(settings, store),
    model: createModelClient(settings, store),
    treasury: new Treasury(storage),
    secrets: new Secrets(settings.env),
    mcp: new McpServers(settings.env),
    batches: new BatchStore(storage),
    evaluations: new EvaluationStore(storage),
    flags: new Flags(settings.env),
    telemetry,
    sendToQueue,
  };
}
