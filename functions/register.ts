import { app, type InvocationContext } from "@azure/functions";
import * as df from "durable-functions";
import { ACTIVITIES } from "../src/activities/index.js";
import { runStep } from "../src/activities/run-step.js";
import { withSnapshot } from "../src/activities/snapshot.js";
import { prune } from "../src/api/prune.js";
import { advanceEvaluation } from "../src/evidence/evaluation/advance.js";
import { advanceBatch } from "../src/features/advance.js";
import { onRetryMessage } from "../src/features/retries.js";
import { type Platform, wake } from "../src/launch/orchestration.js";
import { startShadow } from "../src/launch/shadow.js";
import { BATCH_ORCHESTRATOR, EVALUATION_ORCHESTRATOR, evaluation, featureBatch } from "../src/loop/batch.js";
import { INBOX, inboxEntity } from "../src/loop/inbox.js";
import {
  agentLoop,
  featureGate,
  GATE_ORCHESTRATOR,
  GRADER_ORCHESTRATOR,
  grader,
} from "../src/loop/orchestrator.js";
import {
  ADVANCE_BATCH,
  ADVANCE_EVALUATION,
  type ArgsOf,
  type BatchCall,
  type ShadowCall,
  START_SHADOW,
  type StepCall,
  type StepName,
  WAKE_BATCH,
} from "../src/loop/protocol.js";
import { ORCHESTRATOR } from "../src/loop/state.js";
import type { Services } from "../src/services.js";
import { RETRY_QUEUE } from "../src/storage/queue.js";
import { type AllLazy, load } from "../src/system/lazy.js";

/** Registers the app's functions, other than its routes, with whichever host has loaded it. */
export function register(services: AllLazy<Services>): void {
  const withClient = { extraInputs: [df.input.durableClient()] };
  const platform = async (context: InvocationContext): Promise<Platform> => ({
    ...(await load(services)),
    durable: df.getClient(context),
  });

  df.app.orchestration(ORCHESTRATOR, agentLoop);
  df.app.entity(INBOX, inboxEntity);
  for (const name of Object.keys(ACTIVITIES) as StepName[]) registerActivity(services, name);

  df.app.activity(START_SHADOW, {
    ...withClient,
    handler: async (call: ShadowCall, context) => startShadow(await platform(context), call),
  });

  df.app.orchestration(BATCH_ORCHESTRATOR, featureBatch);
  df.app.orchestration(GATE_ORCHESTRATOR, featureGate);
  df.app.activity(ADVANCE_BATCH, {
    ...withClient,
    handler: async (call: BatchCall, context) => advanceBatch(await platform(context), call),
  });
  df.app.activity(WAKE_BATCH, {
    ...withClient,
    // The SDK cannot replay an activity that returned nothing.
    handler: async ({ batchId }: BatchCall, context) =>
      wake(await platform(context), batchId).then(() => true),
  });
  app.storageQueue("featureRetry", {
    ...withClient,
    queueName: RETRY_QUEUE,
    connection: "AzureWebJobsStorage",
    handler: async (body, context) => {
      const { id, dequeueCount } = context.triggerMetadata ?? {};
      const delivery = { id: String(id), count: Number(dequeueCount) };
      return onRetryMessage(await platform(context), body, delivery, (line) => context.error(line));
    },
  });

  df.app.orchestration(EVALUATION_ORCHESTRATOR, evaluation);
  df.app.orchestration(GRADER_ORCHESTRATOR, grader);
  df.app.activity(ADVANCE_EVALUATION, {
    ...withClient,
    handler: async (call: BatchCall, context) => advanceEvaluation(await platform(context), call),
  });

  app.timer("pruneDaily", {
    ...withClient,
    schedule: "0 17 3 * * *",
    handler: async (_timer, context) => {
      const removed = await prune(await platform(context), {});
      if (removed?.length) context.log(`Removed ${removed.length} runs that were past retention_days.`);
    },
  });
}

function registerActivity<Name extends StepName>(services: AllLazy<Services>, name: Name): void {
  df.app.activity(name, {
    handler: async (call: StepCall<ArgsOf<Name>>) =>
      runStep(await load(services), name, withSnapshot(ACTIVITIES[name]), call),
  });
}
