import { isBatchId, isEvaluationId } from "../../jobs/ids.js";
import { connect } from "../terminal/connection.js";
import { follow, report, stillRunningHint } from "../terminal/follow.js";
import { mentionIfPaused } from "../terminal/paused.js";
import { plain } from "../terminal/terminal.js";
import { followEvaluation, reportEvaluation } from "./eval.js";
import { followBatch, reportBatch } from "./features.js";

export async function show(id: string, options: { json?: boolean }): Promise<number> {
  const connection = await connect();
  if (isBatchId(id)) reportBatch(await connection.client.batch(id), options);
  else if (isEvaluationId(id)) reportEvaluation(await connection.client.evaluation(id), options);
  else await report(connection, await connection.client.get(id), options);
  await mentionIfPaused(connection, id);
  return 0;
}

export async function watch(id: string, options: { json?: boolean }): Promise<number> {
  const connection = await connect();
  const isPaused = await mentionIfPaused(connection, id);
  if (isBatchId(id)) return reportBatch(await followBatch(connection, id, { works: false }), options);
  if (isEvaluationId(id))
    return reportEvaluation(await followEvaluation(connection, id, { works: false }), options);
  const exitHint = isPaused ? `Stopped watching ${id}.` : stillRunningHint(id);
  return report(connection, await follow(connection, id, exitHint), options);
}

export async function diff(id: string): Promise<number> {
  const patch = await (await connect()).client.diff(id);
  // A pipe gets the exact bytes, so that `git apply` can take them.
  process.stdout.write(process.stdout.isTTY ? plain(patch.toString()) : patch);
  return 0;
}
