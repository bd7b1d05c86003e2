import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../api/client.js";
import type { Expected } from "../jobs/evaluations/expected.js";
import type { EvaluationRecord } from "../jobs/evaluations/record.js";
import type { StartEvaluation, Task } from "../jobs/evaluations/suite.js";
import type { Attend } from "./follow.js";
import type { OutputOf } from "./options.js";
import { type Attached, uploadsOf } from "./uploads.js";

export interface EvaluateRequest<Name extends string = string, Wanted = Expected>
  extends Omit<StartEvaluation, "name" | "workflow" | "tasks"> {
  /** Default: the workflow's. */
  name?: string;
  workflow?: Name;
  tasks: readonly (Omit<Task, "expected" | "attachments"> & {
    expected?: Wanted;
    attachments?: Attached[];
  })[];
}

export interface EvaluationListeners {
  /** The record so far, at the start and each time that a trial has moved on. */
  onProgress?(record: EvaluationRecord): void;
  /** Ends the wait, and not the evaluation. */
  signal?: AbortSignal;
}

/** What a task can expect of a workflow. Nothing is known of one in the config files. */
export type ExpectedOf<Schemas, Name> = Name extends keyof Schemas
  ? unknown extends Schemas[Name]
    ? string | number | readonly (string | number)[] | Record<string, never>
    : PartOf<OutputOf<Schemas[Name]>>
  : Expected;

type PartOf<Value> = Value extends readonly (infer Item)[]
  ? readonly PartOf<Item>[]
  : Value extends object
    ? { [Key in keyof Value]?: PartOf<Value[Key]> | (undefined extends Value[Key] ? null : never) }
    : Value;

const POLL_MS = { first: 25, longest: 1000 };

/** Starts an evaluation, or takes one by its id, and resolves to its record once it has ended. */
export async function evaluate(
  client: Client,
  attend: Attend,
  subject: EvaluateRequest<string, unknown> | string,
  { onProgress, signal: callers }: EvaluationListeners,
): Promise<EvaluationRecord> {
  callers?.throwIfAborted();
  const id = typeof subject === "string" ? subject : (await client.startEvaluation(bodyOf(subject))).id;
  const attended = new Set<string>();

  await attend(id, async (own) => {
    const signal = AbortSignal.any([own, callers].filter((one) => one !== undefined));
    let told = "";
    for (let pause = POLL_MS.first; ; pause = Math.min(1.5 * pause, POLL_MS.longest)) {
      const record = await client.evaluation(id);
      const state = [record, ...record.trials].map(({ status }) => status).join();
      if (state !== told) onProgress?.(record);
      told = state;
      if (record.status !== "running") return;
      // Each run is an orchestration of its own, which a process that has since ended may have left.
      for (const run of runsUnderWay(record).filter((each) => !attended.has(each))) {
        attended.add(run);
        await attend(run, async () => {});
      }
      await sleep(pause, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  });
  return client.evaluation(id);
}

/** The service checks it, since a program need not be in TypeScript. */
function bodyOf({ name, tasks, ...plan }: EvaluateRequest<string, unknown>): StartEvaluation {
  const sent = tasks?.map?.((task) => ({ ...task, attachments: uploadsOf(task?.attachments) })) ?? tasks;
  return { ...plan, name: name ?? plan.workflow ?? "coder", tasks: sent as Task[] };
}

function runsUnderWay({ trials }: EvaluationRecord): string[] {
  return trials.flatMap(
    ({ status, run_id, grader_id }) =>
      (status === "running" && run_id) || (status === "grading" && grader_id) || [],
  );
}
