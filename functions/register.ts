import { app } from "@azure/functions";
import * as df from "durable-functions";
import { ACTIVITIES } from "../src/activities/index.js";
import type { ArgsOf, StepCall, StepName } from "../src/activities/protocol.js";
import { runStep } from "../src/activities/run-step.js";
import { respond } from "../src/api/http.js";
import { prune } from "../src/api/prune.js";
import { ROUTES } from "../src/api/routes.js";
import { INBOX, inboxEntity } from "../src/loop/inbox.js";
import { agentLoop, ORCHESTRATOR } from "../src/loop/orchestrator.js";
import type { Services } from "../src/services.js";

/** Registers the app with whichever host has loaded it. */
export function register(services: Services): void {
  app.setup({ enableHttpStream: true });

  df.app.orchestration(ORCHESTRATOR, agentLoop);
  df.app.entity(INBOX, inboxEntity);
  for (const name of Object.keys(ACTIVITIES) as StepName[]) registerActivity(services, name);

  app.timer("pruneDaily", {
    schedule: "0 17 3 * * *",
    extraInputs: [df.input.durableClient()],
    handler: async (_timer, context) => {
      const removed = await prune({ ...services, durable: df.getClient(context) }, {});
      if (removed?.length) context.log(`Removed ${removed.length} runs that were past retention_days.`);
    },
  });

  for (const route of ROUTES) {
    app.http(route.name, {
      methods: [route.method],
      route: route.path,
      authLevel: route.isPublic ? "anonymous" : "function",
      extraInputs: [df.input.durableClient()],
      handler: (request, context) =>
        respond(route, request, { ...services, durable: df.getClient(context) }, (error) =>
          context.error(error),
        ),
    });
  }
}

function registerActivity<Name extends StepName>(services: Services, name: Name): void {
  df.app.activity(name, {
    handler: (call: StepCall<ArgsOf<Name>>) => runStep(services, name, ACTIVITIES[name], call),
  });
}
