import type { DurableClient } from "durable-functions";
import type { StepServices } from "./activities/step.js";
import type { Settings } from "./config/settings.js";
import type { EvaluationStore } from "./evidence/evaluation/store.js";
import type { BatchStore } from "./features/batch.js";
import type { JobConfig } from "./jobs/config.js";
import type { Flags } from "./launch/flags.js";
import type { LoadImage } from "./model/request-images.js";
import { ownersIn } from "./runs/owner.js";
import { RunStore } from "./runs/store.js";
import type { SendToQueue, Storage } from "./storage/storage.js";
import { type AllLazy, lazy } from "./system/lazy.js";
import { Telemetry } from "./telemetry/telemetry.js";

/** All the app's parts. Only the ways in know this type: everything below takes the few that it needs. */
export interface Services extends StepServices {
  loadConfig(): Promise<JobConfig>;
  batches: BatchStore;
  evaluations: EvaluationStore;
  telemetry: Telemetry;
  flags: Flags;
  sendToQueue: SendToQueue;
}

/** With the client that a host gives each invocation. */
export interface Platform extends Services {
  durable: DurableClient;
}

const tools = lazy(async () => {
  const [{ Toolbox }, { TOOLS }] = await Promise.all([
    import("./tools/toolbox.js"),
    import("./tools/registry.js"),
  ]);
  return new Toolbox(TOOLS);
});
const configReader = lazy(async () =>
  (await import("./jobs/config.js")).jobConfigLoader((await tools()).names()),
);

/** The shipped config, with an operator's folder over it. */
export async function loadConfig(folder: string | undefined): Promise<JobConfig> {
  return (await configReader())(folder);
}

/** The one place where the app's parts are put together. Each host brings its own storage and queue. */
export function assemble(settings: Settings, storage: Storage, sendToQueue: SendToQueue): AllLazy<Services> {
  const { env } = settings;
  const telemetry = new Telemetry(settings);
  const store = new RunStore(storage, (run, events) => telemetry.stored(run, events));
  const evaluations = lazy(
    async () => new (await import("./evidence/evaluation/store.js")).EvaluationStore(storage),
  );
  const owners = ownersIn(store, async ({ spec }) => {
    const { restoreSnapshot } = await import("./evidence/evaluation/snapshots.js");
    await restoreSnapshot({ settings, evaluations: await evaluations() }, spec.role);
  });
  const loadImage: LoadImage = (runId, hash) => store.artifact(runId, `images/${hash}`);
  return {
    settings: async () => settings,
    store: async () => store,
    telemetry: async () => telemetry,
    sendToQueue: async () => sendToQueue,
    loadConfig: async () => () => loadConfig(settings.configFolder),
    tools,
    evaluations,
    workspaces: lazy(
      async () => new (await import("./workspace/workspaces.js")).Workspaces(settings, owners),
    ),
    model: lazy(async () => (await import("./model/client.js")).createModelClient(settings, loadImage)),
    budgets: lazy(async () => new (await import("./money/budgets.js")).Budgets(storage)),
    secrets: lazy(async () => new (await import("./guards/secrets.js")).Secrets(env)),
    mcp: lazy(async () => new (await import("./mcp/servers.js")).McpServers(env)),
    validators: lazy(async () => ({
      feature_list: (await import("./features/list-validator.js")).listValidator,
    })),
    batches: lazy(async () => new (await import("./features/batch.js")).BatchStore(storage)),
    flags: lazy(async () => new (await import("./launch/flags.js")).Flags(env)),
  };
}
