import type { DurableClient } from "durable-functions";
import type { StepServices } from "./activities/step.js";
import { findLack, type InCode, NOTHING_IN_CODE } from "./config/in-code.js";
import type { Settings } from "./config/settings.js";
import type { JobConfig } from "./jobs/config.js";
import type { EvaluationStore } from "./jobs/evaluations/store.js";
import type { BatchStore } from "./jobs/features/batch.js";
import type { Flags } from "./jobs/tasks/flags.js";
import type { LoadImage } from "./models/request-images.js";
import type { Followers } from "./runs/followers.js";
import { ownersIn } from "./runs/owner.js";
import { MARKED_FEATURES } from "./runs/role.js";
import type { OnStored } from "./runs/run.js";
import { type ExamineEngine, RunStore } from "./runs/store.js";
import { unlessDamaged } from "./storage/damage.js";
import type { SendToQueue, Storage } from "./storage/storage.js";
import { type AllLazy, type Lazy, lazy } from "./system/lazy.js";
import { Telemetry } from "./telemetry/telemetry.js";
import type { Tool } from "./tools/tool.js";
import type { Toolbox } from "./tools/toolbox.js";
import { Tokens } from "./workspace/git/tokens.js";

/** All the app's parts. Only the ways in know this type: everything below takes the few that it needs. */
export interface Services extends StepServices {
  loadConfig(): Promise<JobConfig>;
  followers: Followers;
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

/** What a program that embeds Sixphase brings to it. */
export interface Program {
  code: InCode;
  tools: Lazy<readonly Tool[]>;
  answerChecks: StepServices["answerChecks"];
}

const NO_PROGRAM: Program = { code: NOTHING_IN_CODE, tools: async () => [], answerChecks: new Map() };
const SHIPPED = partsOf(NO_PROGRAM);

function partsOf(program: Program): {
  tools: Lazy<Toolbox>;
  readConfig(folder: string | undefined): Promise<JobConfig>;
} {
  const tools = lazy(async () => {
    const [{ Toolbox }, { TOOLS }, own] = await Promise.all([
      import("./tools/toolbox.js"),
      import("./tools/registry.js"),
      program.tools(),
    ]);
    return new Toolbox([...TOOLS, ...own]);
  });
  const reader = lazy(async () =>
    (await import("./jobs/config.js")).jobConfigLoader((await tools()).names(), program.code),
  );
  return { tools, readConfig: async (folder) => (await reader())(folder) };
}

/** The shipped config, with an operator's folder over it. */
export function loadConfig(folder: string | undefined): Promise<JobConfig> {
  return SHIPPED.readConfig(folder);
}

/** The one place where the app's parts are put together. */
export function assemble(
  settings: Settings,
  storage: Storage,
  sendToQueue: SendToQueue,
  { examineEngine, program }: { examineEngine?: ExamineEngine; program?: Program } = {},
): AllLazy<Services> {
  const { code, answerChecks } = program ?? NO_PROGRAM;
  const { tools, readConfig } = program ? partsOf(program) : SHIPPED;
  const { env } = settings;
  const tokens = new Tokens(env);
  const secrets = lazy(async () => new (await import("./safety/guards/secrets.js")).Secrets(env));
  const telemetry = new Telemetry(settings, secrets);
  const onStored: OnStored = (run, events) => {
    // Alerts and workbooks are about real work.
    if (run.spec.role.kind !== "deployment_check") telemetry.stored(run, events);
  };
  const store = new RunStore(storage, onStored, examineEngine);
  const evaluations = lazy(
    async () => new (await import("./jobs/evaluations/store.js")).EvaluationStore(storage),
  );
  const owners = ownersIn(store, async (run) => {
    const { role } = run.spec;
    if (role.kind === "deployment_check")
      return (await import("./jobs/deployment/sample.js")).restoreSample(store, run);
    const { restoreSnapshot } = await import("./jobs/evaluations/snapshots.js");
    await restoreSnapshot({ settings, tokens, evaluations: await evaluations() }, role);
  });
  const loadImage: LoadImage = (runId, hash) => unlessDamaged(store.artifact(runId, `images/${hash}`));
  return {
    settings: async () => settings,
    tokens: async () => tokens,
    store: async () => store,
    telemetry: async () => telemetry,
    sendToQueue: async () => sendToQueue,
    loadConfig: async () => () => readConfig(settings.configFolder),
    tools,
    answerChecks: async () => answerChecks,
    lackOf:
      async () =>
      ({ workflow, models }) =>
        findLack(workflow, code) ??
        (models.action.provider === "program" && !code.isScripted
          ? "needs a scripted model, which this process does not have"
          : undefined),
    followers: lazy(async () => new (await import("./runs/followers.js")).Followers(store)),
    evaluations,
    workspaces: lazy(
      async () =>
        new (await import("./workspace/checkouts/workspaces.js")).Workspaces(settings, owners, tokens),
    ),
    model: lazy(async () => (await import("./models/client.js")).createModelClient(settings, loadImage)),
    endpoints: lazy(async () => new (await import("./models/endpoints.js")).Endpoints(storage, settings)),
    budgets: lazy(async () => new (await import("./models/budgets.js")).Budgets(storage)),
    secrets,
    mcp: lazy(async () => new (await import("./tools/mcp/servers.js")).McpServers(env)),
    validators: lazy(async () => ({
      feature_list: (await import("./jobs/features/list-validator.js")).listValidator,
    })),
    jobTests: lazy(async () => ({
      [MARKED_FEATURES]: (await import("./jobs/features/still-passing.js")).findBrokenFeatures,
    })),
    batches: lazy(async () => new (await import("./jobs/features/batch.js")).BatchStore(storage)),
    flags: lazy(async () => new (await import("./jobs/tasks/flags.js")).Flags(env)),
  };
}
