import { UserError } from "../../errors.js";
import { isBatchId, isEvaluationId } from "../../jobs/ids.js";
import { isRunId } from "../../runs/id.js";
import { type Connection, connect, requireKey } from "../terminal/connection.js";
import { follow, pausedHint, report, stillRunningHint } from "../terminal/follow.js";
import { pausedWork, whyLeft } from "../terminal/paused.js";
import { say } from "../terminal/terminal.js";
import { sayIfUnreadable } from "../terminal/unreadable.js";
import { resumeEvaluation } from "./eval.js";
import { followBatch, reportBatch } from "./features.js";

/** Carries on with one run, batch or evaluation, or with everything that nothing is working on. */
export async function resume(id: string | undefined, options: { json?: boolean }): Promise<number> {
  const connection = await connect();
  const { host } = connection;
  if (!id && (!host || options.json)) throw new UserError("Name the run to resume: sixphase resume ID");
  // A batch or an evaluation takes its own runs with it, so those go first.
  const ids = id ? [id] : (await pausedWork(host)).sort((a, b) => Number(isRunId(a)) - Number(isRunId(b)));
  if (ids.length === 0) say("There is nothing to resume.");

  let exitCode = 0;
  for (const each of ids) {
    if (!id && !(await host?.engine.orphans())?.includes(each)) continue;
    const carryOn = isBatchId(each) ? resumeBatch : isEvaluationId(each) ? resumeEvaluation : resumeRun;
    const carrying = carryOn(connection, each, options);
    exitCode = Math.max(exitCode, (await (id ? carrying : carrying.catch(sayIfUnreadable))) ?? 1);
  }
  return exitCode;
}

async function resumeRun(connection: Connection, id: string, options: { json?: boolean }): Promise<number> {
  const { client, host } = connection;
  // No key would help a run that needs a program, and the service says so next.
  if (!(await client.get(id)).stop_reason && !(await whyLeft(host, id))) requireKey(connection);
  await client.resume(id);
  const exitHint = (await host?.engine.adopt(id)) ? pausedHint(id) : stillRunningHint(id);
  return report(connection, await follow(connection, id, exitHint), options);
}

async function resumeBatch(connection: Connection, id: string, options: { json?: boolean }): Promise<number> {
  if ((await connection.client.batch(id)).status === "running") requireKey(connection);
  await connection.client.resume(id);
  return reportBatch(await followBatch(connection, id, { works: true }), options);
}
