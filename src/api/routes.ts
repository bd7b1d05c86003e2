import { packageVersion } from "../package.js";
import { getEvents } from "./events.js";
import type { Route } from "./http.js";
import { pruneRuns } from "./prune.js";
import { getDiff, getRun, listRuns, startRun } from "./runs.js";
import { answerApproval, cancelRun, resumeRun, sendMessage } from "./steering.js";

const health: Route["handle"] = async () => ({ jsonBody: { status: "ok", version: packageVersion } });

export const ROUTES: readonly Route[] = [
  { name: "health", method: "GET", path: "health", isPublic: true, handle: health },
  { name: "startRun", method: "POST", path: "runs", handle: startRun },
  { name: "listRuns", method: "GET", path: "runs", handle: listRuns },
  { name: "getRun", method: "GET", path: "runs/{id}", handle: getRun },
  { name: "getEvents", method: "GET", path: "runs/{id}/events", handle: getEvents },
  { name: "getDiff", method: "GET", path: "runs/{id}/diff", handle: getDiff },
  { name: "sendMessage", method: "POST", path: "runs/{id}/messages", handle: sendMessage },
  {
    name: "answerApproval",
    method: "POST",
    path: "runs/{id}/approvals/{approval_id}",
    handle: answerApproval,
  },
  { name: "cancelRun", method: "POST", path: "runs/{id}/cancel", handle: cancelRun },
  { name: "resumeRun", method: "POST", path: "runs/{id}/resume", handle: resumeRun },
  { name: "pruneRuns", method: "POST", path: "prune", handle: pruneRuns },
];
