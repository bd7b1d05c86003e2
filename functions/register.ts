import type { InvocationContext } from "@azure/functions";
import { input } from "durable-functions";
import { ACTIVITIES } from "../src/activities/index.js";
import { runStep } from "../src/activities/run-step.js";
import type { Step } from "../src/activities/step.js";
import type { Platform, Services } from "../src/app.js";
import type { Registrar } from "../src/host/registrar.js";
import { receiveProbe } from "../src/jobs/deployment/queue.js";
import { evaluationScheduler } from "../src/jobs/evaluations/advance.js";
import { grade } from "../src/jobs/evaluations/grade.js";
import { featureScheduler } from "../src/jobs/features/advance.js";
import { RETRY_QUEUE } from "../src/jobs/features/batch.js";
import { check } from "../src/jobs/features/check.js";
import { onRetryMessage } from "../src/jobs/features/retries.js";
import { gradeHead } from "../src/jobs/forge/head.js";
import { TOPIC_ORCHESTRATOR, TOPIC_ROUND } from "../src/jobs/forge/mailbox.js";
import { takeRound } from "../src/jobs/forge/round.js";
import { prune } from "../src/jobs/retention/prune.js";
import { inLongRounds, inRounds, type RoundCall } from "../src/jobs/rounds.js";
import { advance, type Scheduler } from "../src/jobs/scheduler.js";
import { startShadow } from "../src/jobs/tasks/experiment.js";
import { INBOX, inboxEntity } from "../src/loop/inbox.js";
import { agentLoop, singleStep } from "../src/loop/orchestrator.js";
import type { StepCall, StepOutcome } from "../src/loop/protocol.js";
import { ORCHESTRATOR } from "../src/loop/state.js";
import { wake } from "../src/runs/orchestration.js";
import {
  GATE_ORCHESTRATOR,
  GRADER_ORCHESTRATOR,
  HEAD_ORCHESTRATOR,
  START_SHADOW,
  WAKE_SCHEDULER,
} from "../src/runs/role.js";
import { upgradeState } from "../src/runs/upgrade.js";
import { type AllLazy, load } from "../src/system/lazy.js";

const SCHEDULERS: Scheduler<Platform>[] = [featureScheduler, evaluationScheduler];

/** Registers the app's functions, other than its routes, with whichever host has loaded it. */
export function register(services: AllLazy<Services>, app: Registrar): void {
  const withClient = { extraInputs: [input.durableClient()] };
  const platform = async (context: InvocationContext): Promise<Platform> => ({
    ...(await load(services)),
    durable: app.getClient(context),
  });

  /** The host gets the error too, and decides whether to try again. */
  const reporting = async <T>(name: string, work: () => Promise<T>, runId?: string): Promise<T> => {
    try {
      return await work();
    } catch (error) {
      await (await services.telemetry()).failed(error, name, runId);
      throw error;
    }
  };

  const registerStep = <Args>(
    name: string,
    activity: (step: Step, args: Args) => Promise<StepOutcome>,
  ): void => {
    app.activity(name, {
      handler: (call: StepCall<Args>) =>
        reporting(name, async () => runStep(await load(services), name, activity, call), call.runId),
    });
  };
  const registerActivity = <Input>(
    name: string,
    work: (input: Input, platform: Platform) => Promise<unknown>,
  ): void => {
    app.activity(name, {
      ...withClient,
      handler: (given: Input, context) => reporting(name, async () => work(given, await platform(context))),
    });
  };
  /** A run with no model is an orchestration of one step. */
  const registerCheck = (
    orchestrator: string,
    name: string,
    activity: (step: Step) => Promise<StepOutcome>,
  ): void => {
    app.orchestration(orchestrator, function* ({ df: durable }) {
      yield* singleStep(durable, upgradeState(durable.getInput()), name);
    });
    registerStep(name, activity);
  };

  app.orchestration(ORCHESTRATOR, function* ({ df: durable }) {
    yield* agentLoop(durable, upgradeState(durable.getInput()));
  });
  app.entity(INBOX, inboxEntity);
  for (const [name, activity] of Object.entries(ACTIVITIES)) registerStep<never>(name, activity);

  registerCheck(GATE_ORCHESTRATOR, "gate", check);
  registerCheck(GRADER_ORCHESTRATOR, "grade", async (step) => grade(step, await services.evaluations()));
  registerCheck(HEAD_ORCHESTRATOR, "gradeHead", gradeHead);
  registerActivity(START_SHADOW, startShadow);

  for (const scheduler of SCHEDULERS) {
    app.orchestration(scheduler.orchestrator, function* ({ df: durable }) {
      yield* inRounds(durable, scheduler.activity);
    });
    registerActivity(scheduler.activity, (call: RoundCall, platform) => advance(scheduler, call, platform));
  }
  app.orchestration(TOPIC_ORCHESTRATOR, function* ({ df: durable }) {
    yield* inLongRounds(durable, TOPIC_ROUND);
  });
  registerActivity(TOPIC_ROUND, takeRound);
  // The SDK cannot replay an activity that returned nothing.
  registerActivity(WAKE_SCHEDULER, ({ batchId }: RoundCall, { durable }) =>
    wake(durable, batchId).then(() => true),
  );

  app.storageQueue("featureRetry", {
    ...withClient,
    queueName: RETRY_QUEUE,
    connection: "AzureWebJobsStorage",
    handler: async (body, context) => {
      if (await receiveProbe((await services.store()).storage, body)) return;
      const { id, dequeueCount } = context.triggerMetadata ?? {};
      const delivery = { id: String(id), count: Number(dequeueCount) };
      return reporting("featureRetry", async () =>
        onRetryMessage(await platform(context), body, delivery, (line) => context.error(line)),
      );
    },
  });

  app.timer("sweepSandboxes", {
    schedule: "0 */5 * * * *",
    handler: async (_timer, context) => {
      if (!(await services.settings()).sandboxGroup) return;
      const stopped = await reporting("sweepSandboxes", async () =>
        (await services.workspaces()).sweepSessions(),
      );
      if (stopped.length > 0)
        context.warn(`Deleted the sandboxes that these runs left: ${stopped.join(", ")}.`);
    },
  });

  app.timer("pruneDaily", {
    ...withClient,
    schedule: "0 17 3 * * *",
    handler: async (_timer, context) => {
      const pruned = await reporting("pruneDaily", async () => prune(await platform(context), {}));
      const { removed = [], unreadable = [] } = pruned ?? {};
      for (const reason of unreadable) context.warn(reason);
      if (removed.length > 0) context.log(`Removed ${removed.length} runs that were past retention_days.`);
    },
  });
}
