import type { HttpResponseInit } from "@azure/functions";
import { messageOf, UserError } from "../errors.js";
import { explainFolderError, FolderError } from "../storage/folder-error.js";
import type { Call, Handler } from "./handler.js";
import { problem } from "./problem.js";
import type { Route } from "./route.js";
import { ROUTES, type RouteName } from "./routes.js";

type Exporting<Name extends RouteName> = Record<Name, Handler<(typeof ROUTES)[Name]>>;

/** The module that exports each route's handler, under the route's name. It is loaded at the first request. */
const HANDLERS: { [Name in RouteName]: () => Promise<Exporting<Name>> } = {
  health: () => import("./service.js"),
  openapi: () => import("./service.js"),
  getOptions: () => import("./service.js"),
  startRun: () => import("./start.js"),
  forkRun: () => import("./start.js"),
  reviseRun: () => import("./revise.js"),
  listRuns: () => import("./runs.js"),
  getRun: () => import("./runs.js"),
  getBranch: () => import("./runs.js"),
  getFamily: () => import("./runs.js"),
  getSpending: () => import("./spending.js"),
  getDiff: () => import("./runs.js"),
  listFiles: () => import("./files.js"),
  getFile: () => import("./files.js"),
  getEvents: () => import("./events.js"),
  sendMessage: () => import("./steering.js"),
  answerApproval: () => import("./steering.js"),
  cancelRun: () => import("./steering.js"),
  resumeRun: () => import("./steering.js"),
  getReport: () => import("./evidence.js"),
  triageRun: () => import("./evidence.js"),
  correctLabel: () => import("./evidence.js"),
  getTrajectory: () => import("./evidence.js"),
  startFeatures: () => import("./features.js"),
  readFeatures: () => import("./features.js"),
  listBatches: () => import("./features.js"),
  getBatch: () => import("./features.js"),
  cancelBatch: () => import("./features.js"),
  resumeBatch: () => import("./features.js"),
  postRetry: () => import("./features.js"),
  listPoison: () => import("./features.js"),
  startEvaluation: () => import("./evaluations.js"),
  listEvaluations: () => import("./evaluations.js"),
  getEvaluation: () => import("./evaluations.js"),
  getPredictions: () => import("./evaluations.js"),
  resumeEvaluation: () => import("./evaluations.js"),
  cancelEvaluation: () => import("./evaluations.js"),
  pruneRuns: () => import("./prune.js"),
  receiveGitHub: () => import("./forge.js"),
  receiveAzureDevOps: () => import("./forge.js"),
  listTopics: () => import("./forge.js"),
  getCaller: () => import("./keys.js"),
  listKeys: () => import("./keys.js"),
  addKey: () => import("./keys.js"),
  revokeKey: () => import("./keys.js"),
  mend: () => import("./mend.js"),
  checkPart: () => import("./deployment.js"),
  startCheckRun: () => import("./deployment.js"),
  getCheckRun: () => import("./deployment.js"),
  endCheckRun: () => import("./deployment.js"),
};

/** For a process that will live long: an upgrade may replace the files that it has not loaded yet. */
export async function loadHandlers(): Promise<void> {
  await Promise.all(Object.values(HANDLERS).map((load) => load()));
}

/** Answers a request for either host. What goes wrong becomes a problem document. */
export async function respond<Name extends RouteName>(
  name: Name,
  call: Call,
  log: (error: unknown) => void,
): Promise<HttpResponseInit> {
  const refusal = refusalOf(ROUTES[name], call);
  if (refusal) return refusal;
  try {
    const handlers: Exporting<Name> = await HANDLERS[name]();
    return await handlers[name].answer(call);
  } catch (thrown) {
    // Checkouts and caches are in the data folder too, and are not reached through the store.
    const { home } = await call.platform.settings();
    const error = messageOf(thrown).includes(home) ? explainFolderError(home, thrown) : thrown;
    if (error instanceof UserError) return problem(error.status, error.message, error);
    if (error instanceof FolderError) return problem(error.status, error.message);
    log(error);
    await (await call.platform.telemetry()).failed(error, name);
    return problem(500, `The request failed, and can be tried again: ${messageOf(error)}`);
  }
}

function refusalOf({ needs }: Route, { caller }: Call): HttpResponseInit | undefined {
  if (needs === "nothing" || caller?.can.includes(needs)) return undefined;
  if (!caller)
    return problem(
      401,
      "Send the service's key in the x-functions-key header. The CLI reads it from SIXPHASE_KEY.",
    );
  const remedy =
    needs === "manage" ? "That takes the service's own key." : `Ask the operator for the right to ${needs}.`;
  return problem(403, `${caller.name} may not do this. ${remedy}`);
}
