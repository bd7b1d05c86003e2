import type { HttpRequest, HttpResponseInit } from "@azure/functions";
import { UserError } from "../errors.js";
import { recordOf } from "../runs/record.js";
import type { Run } from "../runs/run.js";
import { admitRun } from "./admission.js";
import { type Api, readBody, readQuery } from "./http.js";
import { ensureStarted, startOrchestration } from "./orchestration.js";
import { pinRun } from "./pin-run.js";
import { listQuerySchema, startRunSchema } from "./schemas.js";

export async function startRun(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const { store } = api;
  const body = await readBody(request, startRunSchema);
  const key = request.headers.get("idempotency-key");

  let run: Run;
  if (key) {
    run = (await store.claimed(key)) ?? (await admitRun(store, await pinRun(body, api), key));
    await ensureStarted(api, run);
  } else {
    run = await admitRun(store, await pinRun(body, api));
    await startOrchestration(api, run);
  }
  return { status: 202, headers: { location: `/api/runs/${run.id}` }, jsonBody: recordOf(run) };
}

export async function listRuns(request: HttpRequest, { store }: Api): Promise<HttpResponseInit> {
  const { limit, cursor } = readQuery(request, listQuerySchema);
  return { jsonBody: await store.list({ limit, from: cursor }) };
}

export async function getRun(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  return { jsonBody: recordOf(await runOf(request, api)) };
}

export async function getDiff(request: HttpRequest, api: Api): Promise<HttpResponseInit> {
  const run = await runOf(request, api);
  const headers = { "content-type": "text/x-diff; charset=utf-8", "x-content-type-options": "nosniff" };
  return { headers, body: await patchOf(run, api) };
}

export function runOf(request: HttpRequest, { store }: Api): Promise<Run> {
  return store.open(request.params.id ?? "");
}

export function hasEnded(run: Run): UserError {
  return new UserError(`Run ${run.id} has ended. Start a new run from its branch with --ref.`, 409);
}

async function patchOf(run: Run, { store, workspaces }: Api): Promise<Buffer> {
  const from = run.spec.source.tree;
  const to = run.progress.checkpoint.tree;
  if (from === to) return Buffer.alloc(0);
  const stored = (): Promise<Buffer | undefined> => store.attachment(run.id, "patch");
  try {
    return (await stored()) ?? (await (await workspaces.history(run)).patch(from, to));
  } catch (error) {
    // The run may have finished meanwhile, and removed the copy that was being read.
    return (await stored()) ?? Promise.reject(error);
  }
}
