import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "../../api/client.js";
import { suggest } from "../../config/choices.js";
import type { Variant } from "../../config/variants.js";
import { UserError } from "../../errors.js";
import type { EvaluationRecord } from "../../jobs/evaluations/record.js";
import type { StartEvaluation } from "../../jobs/evaluations/suite.js";
import type { SweBenchOptions } from "../../jobs/evaluations/swe-bench.js";
import { trialsLeft } from "../../jobs/evaluations/wording.js";
import { isEvaluationId } from "../../jobs/ids.js";
import { describeDelay } from "../../runs/verdict.js";
import { dollars } from "../../text.js";
import { type Connection, connect, requireKey } from "../terminal/connection.js";
import { describeEvaluation, describeEvaluations, describeTrial } from "../terminal/evaluation-view.js";
import { followJob } from "../terminal/follow-job.js";
import { print, printJson, say } from "../terminal/terminal.js";

export interface EvalOptions extends SweBenchOptions {
  variant?: Variant[];
  repeats?: number;
  workflow?: string;
  only?: string[];
  maxCost?: number;
  parallel?: number;
  fresh?: boolean;
  predictions?: string;
  json?: boolean;
}

const LISTED = 50;
const TASKS_SUGGESTED = 20;

/** Runs a suite, carries on with an evaluation, or lists them. */
export async function evaluate(subject: string | undefined, options: EvalOptions): Promise<number> {
  const connection = await connect();
  const { client } = connection;
  if (!subject) {
    const page = await client.listEvaluations(LISTED);
    if (options.json) printJson(page);
    else print(describeEvaluations(page));
    for (const reason of page.unreadable ?? []) say(reason);
    return 0;
  }
  if (isEvaluationId(subject)) return resumeEvaluation(connection, subject, options);

  const request = await requestFor(subject, options);
  // A folder that cannot be made should be found out before anything is spent.
  if (options.predictions) await mkdir(options.predictions, { recursive: true });
  const { id } = await client.startEvaluation(request);
  return followAndReport(connection, id, options);
}

export async function resumeEvaluation(
  connection: Connection,
  id: string,
  options: EvalOptions,
): Promise<number> {
  const { client, host } = connection;
  const { maxCost, predictions, json: _, ...fixed } = options;
  if (Object.keys(fixed).length > 0)
    throw new UserError("An evaluation keeps what it started with. Only --max-cost can change.");
  const { status, results } = await client.evaluation(id);
  const isOnlyReading = predictions && status !== "running" && maxCost === undefined;
  if (!isOnlyReading && (status === "running" || trialsLeft({ results }) > 0)) {
    // Before the key is asked for, since having one would not help.
    const reason = host && (await (await import("../../host/needs.js")).reasonToLeave(id, host.services));
    if (reason) {
      say(reason);
      return 1;
    }
    requireKey(connection);
    // It may have been killed between its last round and its end.
    if (status !== "running" && host && (await host.engine.adopt(id))) await host.engine.settled(id);
    await client.resumeEvaluation(id, maxCost);
  }
  return followAndReport(connection, id, options);
}

async function requestFor(suite: string, options: EvalOptions): Promise<StartEvaluation> {
  const isSweBench = /\.jsonl$/i.test(suite);
  if (!isSweBench && (options.repos ?? options.setup ?? options.testCommand))
    throw new UserError(
      "--repos, --setup and --test-command are for SWE-bench's .jsonl. A suite says these itself.",
    );
  // Commands that only show or stop an evaluation import this file too.
  const read = isSweBench
    ? await (await import("../../jobs/evaluations/swe-bench.js")).readSweBench(suite, options)
    : await (await import("../../jobs/evaluations/read-suite.js")).readSuite(suite);
  const ids = read.tasks.map(({ id }) => id);
  const unknown = options.only?.find((id) => !ids.includes(id));
  if (unknown !== undefined) {
    const advice = ids.length > TASKS_SUGGESTED ? "" : ` ${suggest(unknown, ids)}`;
    throw new UserError(`--only: ${suite} has no task "${unknown}".${advice}`);
  }
  return {
    ...read,
    tasks: read.tasks.filter(({ id }) => options.only?.includes(id) ?? true),
    workflow: options.workflow ?? read.workflow,
    variants: options.variant ?? read.variants,
    repeats: options.repeats ?? read.repeats,
    max_cost_usd: options.maxCost,
    parallel: options.parallel,
    fresh: options.fresh,
  };
}

async function followAndReport(connection: Connection, id: string, options: EvalOptions): Promise<number> {
  const record = await followEvaluation(connection, id, { works: true });
  const exitCode = reportEvaluation(record, options);
  if (options.predictions) await writePredictions(connection.client, record, options.predictions);
  return exitCode;
}

export function followEvaluation(
  connection: Connection,
  id: string,
  { works }: { works: boolean },
): Promise<EvaluationRecord> {
  const said = new Set<string>();
  const show = (record: EvaluationRecord): void => {
    for (const line of linesOf(record).filter((each) => !said.has(each))) {
      said.add(line);
      say(line);
    }
  };
  return followJob(connection, {
    id,
    works,
    pollMs: { embedded: 300, remote: 2000 },
    read: () => connection.client.evaluation(id),
    runsOf: ({ trials }) => trials.flatMap(({ run_id, grader_id }) => [run_id ?? [], grader_id ?? []].flat()),
    view: { show, clear: () => {} },
  });
}

function linesOf({
  id,
  status,
  trials,
  max_cost_usd,
  notices,
  error,
  delay,
  needs_resume,
}: EvaluationRecord): string[] {
  return [
    `Evaluation ${id}: ${trials.length} trials, for at most ${dollars(max_cost_usd)}`,
    ...notices.map((notice) => `Notice: ${notice}`),
    ...trials.filter((trial) => !["pending", "running", "grading"].includes(trial.status)).map(describeTrial),
    ...(error && status === "running" ? [error] : []),
    ...(needs_resume ? [`Resume it with: sixphase resume ${id}`] : []),
    ...(delay ? [`Delayed ${describeDelay(delay)}`] : []),
  ];
}

/** Trials that fail are a result. Trials that could not be run are a failure of the command. */
export function reportEvaluation(record: EvaluationRecord, { json }: { json?: boolean }): number {
  if (json) printJson(record);
  else print(describeEvaluation(record));
  return record.status === "completed" && trialsLeft(record) === 0 ? 0 : 1;
}

/** SWE-bench takes one prediction for each instance, so each variant and repeat gets a file. */
async function writePredictions(
  client: Client,
  { id, trials }: EvaluationRecord,
  folder: string,
): Promise<void> {
  await mkdir(folder, { recursive: true });
  const files = new Map(
    trials.map((trial) => [`${trial.variant}${trial.repeat > 1 ? `.${trial.repeat}` : ""}.jsonl`, trial]),
  );
  for (const [name, { variant, repeat }] of files) {
    const predictions = await client.predictions(id, variant, repeat);
    await writeFile(join(folder, name), predictions.map((each) => `${JSON.stringify(each)}\n`).join(""));
    say(`Wrote ${predictions.length} predictions to ${join(folder, name)}`);
  }
}
