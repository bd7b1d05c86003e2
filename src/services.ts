import type { Settings } from "./config/settings.js";
import { createModelClient, type ModelClient } from "./model/client.js";
import { Treasury } from "./money/treasury.js";
import { RunStore } from "./runs/store.js";
import { Secrets } from "./safety/secrets.js";
import type { Storage } from "./storage/storage.js";
import { Workspaces } from "./workspace/workspaces.js";

export interface Services {
  settings: Settings;
  store: RunStore;
  workspaces: Workspaces;
  model: ModelClient;
  treasury: Treasury;
  secrets: Secrets;
}

/** The one place where the app's parts are put together. Each host brings its own storage. */
export function assemble(settings: Settings, storage: Storage): Services {
  const store = new RunStore(storage);
  return {
    settings,
    store,
    workspaces: new Workspaces(settings, store),
    model: createModelClient(settings),
    treasury: new Treasury(storage),
    secrets: new Secrets(settings.env),
  };
}
