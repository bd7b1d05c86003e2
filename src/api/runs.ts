import type { HttpRequest, HttpResponseInit } from "@azure/functions";
import { UserError } from "../errors.js";
import { admitRun } from "../launch/admission.js";
import { MOST_ATTACHED_BYTES } from "../launch/attachments.js";
import { forkRun } from "../launch/fork.js";
import type { Platform } from "../launch/orchestration.js";
import { ensureStarted, startOrchestration } from "../launch/orchestration.js";
import { pinRun } from "../launch/pin.js";
import { recordOf } from "../runs/record.js";
import type { Run } from "../runs/run.js";
import { MAX_BODY_BYTES, parseBody, readBody, readQuery, readText, tooLarge } from "./http.js";
import { forkSchema, runsQuerySchema, type StartRun, startRunSchema } from "./schemas.js";

/** Base64 takes a third more, and some encoders add line breaks. */
const MAX_BODY_WITH_ATTACHMENTS = MAX_BODY_BYTES + MOST_ATTACHED_BYTES * 1.4;

export async function startRun(request: HttpRequest, platform: Platform): Promise<HttpResponseInit> {
  const { store } = platform;
  const body = await readStart(request);
  const key = request.headers.get("idempotency-key");

  let run: Run;
  if (key) {
    run = (await store.claimed(key)) ?? (await admitRun(store, await pinRun(body, platform), key));
    await ensureStarted(platform, run);
  } else {
    run = await admitRun(store, await pinRun(body, platform));
    await startOrchestration(platform, run);
  }
  return accepted(run);
}

export async function fork(request: HttpRequest, platform: Platform): Promise<HttpResponseInit> {
  const parent = await runOf(request, platform);
  const body = await readBody(request, forkSchema, {});
  const key = request.headers.get("idempotency-key") ?? undefined;
  const run = (key && (await platform.store.claimed(key))) || (await forkRun(parent, body, platform, key));
  await ensureStarted(platform, run);
  return accepted(run);
}

export async function listRuns(request: HttpRequest, { store }: Platform): Promise<HttpResponseInit> {
  const { limit, cursor, ...filter } = readQuery(request, runsQuerySchema);
  return { jsonBody: await store.list({ limit, from: cursor }, filter) };
}

export async function getRun(request: HttpRequest, platform: Platform): Promise<HttpResponseInit> {
  return { jsonBody: recordOf(await runOf(request, platform)) };
}

export async function getDiff(request: HttpRequest, platform: Platform): Promise<HttpResponseInit> {
  const run = await runOf(request, platform);
  const headers = { "content-type": "text/x-diff; charset=utf-8", "x-content-type-options": "nosniff" };
  return { headers, body: await patchOf(run, platform) };
}

export function runOf(request: HttpRequest, { store }: Platform): Promise<Run> {
  return store.open(request.params.id ?? "");
}

export function hasEnded(run: Run): UserError {
  return new UserError(`Run ${run.id} has ended. Follow it up with: sixphase fork ${run.id} "…"`, 409);
}

/** Only attachments may take a body over the usual limit. */
async function readStart(request: HttpRequest): Promise<StartRun> {
  const text = await readText(request, MAX_BODY_WITH_ATTACHMENTS);
  const isLarge = Buffer.byteLength(text) > MAX_BODY_BYTES;
  if (isLarge && !text.includes('"attachments"')) throw tooLarge(MAX_BODY_BYTES);
  const body = parseBody(text, startRunSchema);
  if (isLarge && !body.attachments?.length) throw tooLarge(MAX_BODY_BYTES);
  return body;
}

function accepted(run: Run): HttpResponseInit {
  return { status: 202, headers: { location: `/api/runs/${run.id}` }, jsonBody: recordOf(run) };
}

async function patchOf(run: Run, { store, workspaces }: Platform): Promise<Buffer> {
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
