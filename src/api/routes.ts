import { z } from "zod";
import {
  partRequestSchema,
  scriptedRunSchema,
  scriptRequestSchema,
  verdictSchema,
} from "../jobs/deployment/findings.js";
import { evaluationPageSchema, evaluationSchema, predictionSchema } from "../jobs/evaluations/record.js";
import { resumeEvaluationSchema, startEvaluationSchema } from "../jobs/evaluations/suite.js";
import { labelSchema } from "../jobs/evidence/labels.js";
import { reportSchema } from "../jobs/evidence/report-schema.js";
import { batchSchema } from "../jobs/features/record.js";
import { retrySchema } from "../jobs/features/retry-schema.js";
import { familySchema } from "../runs/family.js";
import { unreadableSchema } from "../runs/page-schema.js";
import { runPageSchema, runRecordSchema } from "../runs/record.js";
import { MOST_ATTACHED_BYTES } from "../runs/upload-limits.js";
import { RIGHTS } from "./caller.js";
import { namedKeySchema, newKeySchema } from "./key-schema.js";
import {
  batchPageSchema,
  branchStateSchema,
  cancelledSchema,
  eventPageSchema,
  featureListSchema,
  idOf,
  mendedSchema,
  poisonListSchema,
  prunedSchema,
  receiptSchema,
  runFilesSchema,
  spendingSchema,
  startOptionsSchema,
  topicListSchema,
} from "./replies.js";
import { json, jsonWithAttachments, query, signed, unparsed } from "./request.js";
import type { Route } from "./route.js";
import {
  answerSchema,
  correctionSchema,
  diffQuerySchema,
  eventsQuerySchema,
  fileQuerySchema,
  forkSchema,
  listQuerySchema,
  mendSchema,
  messageSchema,
  predictionsQuerySchema,
  pruneSchema,
  reportQuerySchema,
  reviseSchema,
  runsQuerySchema,
  startFeaturesSchema,
  startRunSchema,
  trajectoryQuerySchema,
  triageSchema,
} from "./schemas.js";

/** A suite brings its tasks' files with it. */
const LARGEST_SUITE_BYTES = 32 * 1024 * 1024;
/** A storage queue takes 64 KB, after base64. */
const LARGEST_MESSAGE_BYTES = 48 * 1024;

/** GitHub sends up to 25 MB, but only for pushes, which Sixphase does not ask for. */
const WEBHOOK = signed(z.looseObject({}).describe("The payload, as the forge sends it."), 5 * 1024 * 1024);

const NOT_SET_UP = { 503: "The service lacks the model's key, or the secret that its `webhook_url` needs." };
const CANNOT_START = { 429: "The service has `max_unfinished_runs` unfinished runs.", ...NOT_SET_UP };
const UNCONFIRMED = { 504: "The run's inbox has not confirmed the request, which may still take effect." };
const NOT_A_CHECK = { 409: "The run is not part of a check of the deployment." };
const NOT_GENUINE = {
  401: "The delivery does not have the secret in `SIXPHASE_FORGE_SECRET`.",
  503: "`SIXPHASE_FORGE_SECRET` is not set.",
};

/** The HTTP API, by operation id. `respond.ts` says where each route's handler is. */
export const ROUTES = {
  health: {
    method: "GET",
    path: "health",
    needs: "nothing",
    summary: "Say that the service is up",
    reply: z.object({
      status: z.literal("ok").describe("The service is up."),
      version: z.string().describe("The version of Sixphase."),
    }),
  },
  openapi: {
    method: "GET",
    path: "openapi.json",
    needs: "nothing",
    summary: "Describe this API",
    description: "The OpenAPI 3.1 document is made from the schemas that parse requests.",
    reply: z.object({
      openapi: z.string().describe("The version of OpenAPI. The rest of the document is beside it."),
    }),
  },
  getOptions: {
    method: "GET",
    path: "options",
    needs: "view",
    summary: "List the workflows and repositories that a run can be started with",
    description: "A workflow whose `tools` the service lacks is left out.",
    reply: startOptionsSchema,
  },
  getSpending: {
    method: "GET",
    path: "spending",
    needs: "view",
    summary: "Say what has been spent today, and what the daily cap is",
    reply: spendingSchema,
  },
  startRun: {
    method: "POST",
    path: "runs",
    needs: "run",
    summary: "Start a run",
    description: "Only attachments may take the body over 1 MiB.",
    headers: ["Idempotency-Key"],
    body: jsonWithAttachments(startRunSchema, MOST_ATTACHED_BYTES),
    status: 202,
    createsIn: "runs",
    reply: runRecordSchema,
    errors: { 409: "A run in `from_runs` has not completed.", ...CANNOT_START },
  },
  listRuns: {
    method: "GET",
    path: "runs",
    needs: "view",
    summary: "List runs, newest first",
    description: "A filtered page can be short and still have a `next`.",
    query: query(runsQuerySchema),
    reply: runPageSchema,
  },
  getRun: {
    method: "GET",
    path: "runs/{id}",
    needs: "view",
    summary: "Get a run's record",
    opensRun: true,
    reply: runRecordSchema,
  },
  getEvents: {
    method: "GET",
    path: "runs/{id}/events",
    needs: "view",
    summary: "Stream a run's events, or with Accept: application/json get a page of them",
    description:
      "The stream is of server-sent events, and ends with `finished`. It also closes after 200 seconds, and the client resumes it with `Last-Event-ID`. A client that reads slowly gets every stored event, but misses `delta` text once 256 KB of it is waiting.",
    opensRun: true,
    query: query(eventsQuerySchema, (search, headers) => ({
      after: headers.get("last-event-id") ?? search.get("after") ?? search.get("cursor") ?? undefined,
      limit: search.get("limit") ?? undefined,
    })),
    headers: ["Last-Event-ID", "Accept"],
    reply: eventPageSchema,
    alsoAs: "text/event-stream",
  },
  getDiff: {
    method: "GET",
    path: "runs/{id}/diff",
    needs: "view",
    summary: "Get a run's change as a patch",
    description:
      "The patch has the change so far, in the form that `git apply` takes. Secrets in it are not redacted, since it must apply.",
    opensRun: true,
    query: query(diffQuerySchema),
    alsoAs: "text/x-diff",
    errors: {
      409: "The revision was judged on its own change alone, as one of a feature batch's branch is.",
    },
  },
  getBranch: {
    method: "GET",
    path: "runs/{id}/branch",
    needs: "view",
    summary: "Say whether a run's branch is still as the run left it",
    description: "It asks the repository each time, and also its origin if the branch was pushed there.",
    opensRun: true,
    reply: branchStateSchema,
  },
  getFamily: {
    method: "GET",
    path: "runs/{id}/family",
    needs: "view",
    summary: "List the runs that have the same origin as this one",
    description:
      "Those are the first run, its forks, revisions, turns, delegated runs and shadow, and theirs. The first such request to a store from before format 10 reads every run's record once.",
    opensRun: true,
    reply: familySchema,
  },
  listFiles: {
    method: "GET",
    path: "runs/{id}/files",
    needs: "view",
    summary: "List the files that a run has added or changed",
    description: "The list includes the files of a conversation's earlier turns, and leaves out links.",
    opensRun: true,
    reply: runFilesSchema,
  },
  getFile: {
    method: "GET",
    path: "runs/{id}/file",
    needs: "view",
    summary: "Get a file that a run has added or changed",
    description: "The reply is always a download of the exact bytes.",
    opensRun: true,
    query: query(fileQuerySchema),
    alsoAs: "application/octet-stream",
    errors: { 404: "The run has not written that file." },
  },
  sendMessage: {
    method: "POST",
    path: "runs/{id}/messages",
    needs: "run",
    summary: "Send a message to the agent",
    description:
      "The model reads it before its next step, or else the record lists it under `unread_messages`. A message also answers a question from `ask_user`.",
    opensRun: true,
    headers: ["Idempotency-Key"],
    body: json(messageSchema),
    status: 202,
    reply: idOf("the message"),
    errors: {
      409: "The run has ended, or has no model.",
      429: "The run has `max_queued_messages` still to read.",
      ...UNCONFIRMED,
    },
  },
  answerApproval: {
    method: "POST",
    path: "runs/{id}/approvals/{approval_id}",
    needs: "approve",
    summary: "Approve or deny what a run is waiting on",
    description: "The first answer counts, for that one call.",
    opensRun: true,
    headers: ["Idempotency-Key"],
    body: json(answerSchema),
    status: 202,
    reply: idOf("the approval").extend({ decision: answerSchema.shape.decision }),
    errors: {
      404: "The run has no such approval.",
      409: "The approval has been answered, or has expired.",
      ...UNCONFIRMED,
    },
  },
  cancelRun: {
    method: "POST",
    path: "runs/{id}/cancel",
    needs: "run",
    summary: "Cancel a run",
    description:
      "The call or command in flight is stopped. The changes so far are kept, on the branch if the run has one.",
    status: 202,
    reply: cancelledSchema,
    errors: { 409: "The run has ended in some other way.", ...UNCONFIRMED },
  },
  forkRun: {
    method: "POST",
    path: "runs/{id}/fork",
    needs: "run",
    summary: "Start a new run from the end of one of this run's iterations",
    description:
      "The fork has the conversation and the files as they were then, and makes a branch of its own.",
    opensRun: true,
    headers: ["Idempotency-Key"],
    body: json(forkSchema, { mayBeEmpty: true }),
    status: 202,
    createsIn: "runs",
    reply: runRecordSchema,
    errors: {
      409: "The run has no conversation or no repository to fork, as with a gate or a trial.",
      ...CANNOT_START,
    },
  },
  reviseRun: {
    method: "POST",
    path: "runs/{id}/revise",
    needs: "run",
    summary:
      "Start a run that adds to the branch of this run or feature batch, or the next turn of a run that can have none",
    description:
      "The id can be that of a run, of any of its revisions or of a batch. A run that has no repository, or that cannot write, gets the next turn of its conversation.",
    headers: ["Idempotency-Key"],
    body: json(reviseSchema),
    status: 202,
    createsIn: "runs",
    reply: runRecordSchema,
    errors: {
      403: "Publishing is off for the repository.",
      409: "The run or another revision is still under way. Or the branch is missing, checked out or merged, or its pull request is closed.",
      ...CANNOT_START,
    },
  },
  resumeRun: {
    method: "POST",
    path: "runs/{id}/resume",
    needs: "run",
    summary: "Make sure that an unfinished run is being worked on",
    description: "It does no harm to a run that is being worked on, or has ended.",
    opensRun: true,
    status: 202,
    reply: runRecordSchema,
    errors: { 409: "The run needs a program's tools or validator, which the service lacks." },
  },
  getTrajectory: {
    method: "GET",
    path: "runs/{id}/trajectory",
    needs: "view",
    summary: "Get a run as a training example",
    description: "The reply is one line of `sixphase export`, with secrets redacted.",
    query: query(trajectoryQuerySchema),
    reply: z.looseObject({
      metadata: z
        .looseObject({ id: z.string().describe("The run's id.") })
        .describe(
          "What is known of the run, with its typed `output`. Beside it are `messages` and `tools`, or in the `react` format `text`.",
        ),
    }),
  },
  triageRun: {
    method: "POST",
    path: "runs/{id}/triage",
    needs: "run",
    summary: "Have a model say why a run failed, unless it has a label",
    opensRun: true,
    body: json(triageSchema, { mayBeEmpty: true }),
    reply: labelSchema,
    errors: {
      402: "The call does not fit `max_cost_usd` or the daily cap.",
      409: "The run did not fail through the agent's own work.",
      503: "The model gave no reply.",
    },
  },
  correctLabel: {
    method: "POST",
    path: "runs/{id}/label",
    needs: "run",
    summary: "Correct a failed run's label",
    description: "The correction outranks the model's label.",
    opensRun: true,
    body: json(correctionSchema),
    reply: labelSchema,
    errors: { 409: "The run has not failed." },
  },
  getReport: {
    method: "GET",
    path: "report",
    needs: "view",
    summary: "Report on failures and shadows, calling no model",
    query: query(reportQuerySchema),
    reply: reportSchema,
  },
  startFeatures: {
    method: "POST",
    path: "features",
    needs: "run",
    summary: "Start a feature batch",
    description:
      "If the repository has a batch under way with the same options, the reply has that one's id.",
    body: json(startFeaturesSchema),
    status: 202,
    createsIn: "features",
    reply: idOf("the batch"),
    errors: {
      409: "A batch with other options is under way, or the features' branch holds work for another `ref`.",
      413: "The spec is over 250,000 bytes.",
      ...NOT_SET_UP,
    },
  },
  readFeatures: {
    method: "GET",
    path: "features",
    needs: "view",
    summary: "Read a repository's features",
    description: "It starts nothing, and calls no model.",
    query: query(startFeaturesSchema.pick({ repo: true, ref: true, only: true }), (search) => ({
      repo: search.get("repo") ?? undefined,
      ref: search.get("ref") ?? undefined,
      only: search.has("only") ? search.getAll("only") : undefined,
    })),
    reply: featureListSchema,
  },
  listBatches: {
    method: "GET",
    path: "feature-batches",
    needs: "view",
    summary: "List feature batches, newest first",
    query: query(listQuerySchema),
    reply: batchPageSchema,
  },
  getBatch: {
    method: "GET",
    path: "features/{id}",
    needs: "view",
    summary: "Get a feature batch",
    reply: batchSchema,
  },
  cancelBatch: {
    method: "POST",
    path: "features/{id}/cancel",
    needs: "run",
    summary: "Cancel a feature batch",
    description: "Its runs are cancelled with it.",
    status: 202,
    reply: idOf("the batch"),
    errors: { 409: "The batch has ended." },
  },
  resumeBatch: {
    method: "POST",
    path: "features/{id}/resume",
    needs: "run",
    summary: "Make sure that a feature batch is being worked on",
    status: 202,
    reply: idOf("the batch"),
  },
  postRetry: {
    method: "POST",
    path: "feature-retries",
    needs: "run",
    summary: "Queue a feature's next attempt",
    description:
      "The body goes onto the queue `feature-retries` as it is, and is checked when it is taken off. The feature gets its next attempt, even past the limit, in the repository's live batch or a new one. The message is ignored if the feature passes or is under way, or if the same one came in the last 24 hours.",
    body: unparsed(retrySchema.omit({ after_run_id: true }), LARGEST_MESSAGE_BYTES),
    status: 202,
    reply: z.object({}),
  },
  listPoison: {
    method: "GET",
    path: "feature-retries/poison",
    needs: "view",
    summary: "List the retry messages that could not be acted on",
    description: "A message goes to the queue `feature-retries-poison` after five tries.",
    reply: poisonListSchema,
  },
  startEvaluation: {
    method: "POST",
    path: "evaluations",
    needs: "run",
    summary: "Start an evaluation, or carry on with the same one if it is unfinished",
    description: "The tasks hold their files, where a suite's file names folders.",
    body: json(startEvaluationSchema, { maxBytes: LARGEST_SUITE_BYTES }),
    status: 202,
    createsIn: "evaluations",
    reply: idOf("the evaluation"),
    errors: {
      503: "The evaluation could run a command and there is no sandbox, or the service lacks the model's key.",
    },
  },
  listEvaluations: {
    method: "GET",
    path: "evaluations",
    needs: "view",
    summary: "List evaluations, newest first",
    query: query(listQuerySchema),
    reply: evaluationPageSchema,
  },
  getEvaluation: {
    method: "GET",
    path: "evaluations/{id}",
    needs: "view",
    summary: "Get an evaluation's results so far",
    reply: evaluationSchema,
  },
  getPredictions: {
    method: "GET",
    path: "evaluations/{id}/predictions",
    needs: "view",
    summary: "Get one variant's changes as SWE-bench predictions",
    description:
      "A run that changed nothing predicts an empty patch, and one that never finished predicts nothing.",
    query: query(predictionsQuerySchema),
    reply: z.object({
      predictions: z.array(predictionSchema).describe("One for each trial whose agent finished."),
    }),
  },
  resumeEvaluation: {
    method: "POST",
    path: "evaluations/{id}/resume",
    needs: "run",
    summary: "Carry on with an evaluation's unfinished trials",
    body: json(resumeEvaluationSchema, { mayBeEmpty: true }),
    status: 202,
    reply: idOf("the evaluation"),
    errors: {
      409: "The evaluation needs a program's code, is still closing, or is under way with a higher cap.",
    },
  },
  cancelEvaluation: {
    method: "POST",
    path: "evaluations/{id}/cancel",
    needs: "run",
    summary: "Cancel an evaluation, and keep its results",
    status: 202,
    reply: idOf("the evaluation"),
    errors: { 409: "The evaluation has ended." },
  },
  pruneRuns: {
    method: "POST",
    path: "prune",
    needs: "manage",
    summary: "Remove old finished runs",
    description:
      "It also removes old batches and evaluations, and empties the caches of environments and baselines.",
    body: json(pruneSchema),
    reply: prunedSchema,
  },
  mend: {
    method: "POST",
    path: "mend",
    needs: "manage",
    summary: "Rebuild damaged ledgers of spending",
    body: json(mendSchema),
    reply: mendedSchema,
  },
  checkPart: {
    method: "POST",
    path: "deployment-check/parts",
    needs: "manage",
    summary: "Try one part of the deployment, and say how to mend it",
    body: json(partRequestSchema),
    reply: verdictSchema,
  },
  startCheckRun: {
    method: "POST",
    path: "deployment-check/runs",
    needs: "manage",
    summary: "Start a run with a scripted model on a sample repository, to check the deployment",
    body: json(scriptRequestSchema),
    status: 202,
    reply: scriptedRunSchema,
  },
  getCheckRun: {
    method: "GET",
    path: "deployment-check/runs/{id}",
    needs: "manage",
    summary: "Say what a scripted run has shown so far",
    opensRun: true,
    reply: scriptedRunSchema,
    errors: NOT_A_CHECK,
  },
  endCheckRun: {
    method: "POST",
    path: "deployment-check/runs/{id}/end",
    needs: "manage",
    summary: "Leave a scripted run for the check's cleanup to remove",
    opensRun: true,
    status: 202,
    reply: idOf("the run"),
    errors: NOT_A_CHECK,
  },
  receiveGitHub: {
    method: "POST",
    path: "forge/github",
    needs: "nothing",
    summary: "Take a webhook from GitHub, which signs it with the forge secret",
    body: WEBHOOK,
    status: 202,
    reply: receiptSchema,
    errors: NOT_GENUINE,
  },
  receiveAzureDevOps: {
    method: "POST",
    path: "forge/azure-devops",
    needs: "nothing",
    summary: "Take a service hook from Azure DevOps, whose password is the forge secret",
    description: "The secret is the password of HTTP Basic authentication, under any user name.",
    body: WEBHOOK,
    status: 202,
    reply: receiptSchema,
    errors: NOT_GENUINE,
  },
  listTopics: {
    method: "GET",
    path: "forge/topics",
    needs: "view",
    summary: "List the issues and pull requests that are being watched, and what the forge has refused",
    reply: topicListSchema,
  },
  getCaller: {
    method: "GET",
    path: "me",
    needs: "view",
    summary: "Say who the caller is, and what they may do",
    reply: z.object({
      name: z.string().describe("The name that records give the caller."),
      can: z.array(z.enum([...RIGHTS, "manage"])).describe("The caller's rights."),
    }),
  },
  listKeys: {
    method: "GET",
    path: "keys",
    needs: "manage",
    summary: "List the named keys",
    reply: z.object({
      keys: z.array(namedKeySchema).describe("The keys, with those that have been revoked."),
      unreadable: unreadableSchema,
    }),
  },
  addKey: {
    method: "POST",
    path: "keys",
    needs: "manage",
    summary: "Make a named key, which only this reply shows",
    description: "Only a hash of the key is stored.",
    body: json(newKeySchema),
    reply: namedKeySchema.extend({ key: z.string().describe("The key itself, which cannot be read again.") }),
    errors: {
      409: "The name is in use, or the Functions host checks keys because `SIXPHASE_SERVICE_KEY` is not set.",
    },
  },
  revokeKey: {
    method: "POST",
    path: "keys/{name}/revoke",
    needs: "manage",
    summary: "Revoke a named key",
    description:
      "The key fails from its next request, and its name can be used again. The runs that it started go on.",
    reply: namedKeySchema,
    errors: { 404: "No key has that name." },
  },
} as const satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;

export const ALL_ROUTES = Object.entries(ROUTES) as [RouteName, Route][];
