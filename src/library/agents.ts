import type { Client } from "../api/client.js";
import type { AnswerRequest, StartRun } from "../api/schemas.js";
import { UserError } from "../errors.js";
import type { EvaluationRecord } from "../jobs/evaluations/record.js";
import type { RunRecord } from "../runs/record.js";
import { type EvaluateRequest, type EvaluationListeners, type ExpectedOf, evaluate } from "./evaluate.js";
import { type Attend, type Following, follow, type Listeners } from "./follow.js";
import type { OutputOf } from "./options.js";
import { type Attached, uploadsOf } from "./uploads.js";

export interface RunRequest<Name extends string = string> extends Omit<StartRun, "workflow" | "attachments"> {
  workflow?: Name;
  attachments?: Attached[];
  /** The id of any earlier turn of a conversation. The task is then its next message. */
  follows?: string;
  /** A request with a key that has been used gets that key's run, so it is safe to send again after a crash. */
  idempotency_key?: string;
}

/** A run's record, with the type of its output. Only a completed run has one. */
export type RunResult<Output> = Omit<RunRecord, "status" | "output"> &
  (
    | { status: "completed"; output: Output }
    | { status: Exclude<RunRecord["status"], "completed">; output: null }
  );

/** A workflow of the config files can be named too, and nothing is known of its output. */
type Named<Schemas> = (keyof Schemas & string) | (string & {});
type ResultOf<Schemas, Name> = RunResult<
  Name extends keyof Schemas
    ? unknown extends Schemas[Name]
      ? null
      : OutputOf<Schemas[Name]>
    : RunRecord["output"]
>;

const OF_A_TURN = ["task", "workflow", "thinking_level", "max_cost_usd"];

/** A program's way to its agents, on either host. */
export class Agents<Schemas = Record<string, unknown>> {
  constructor(
    /** For all else that the HTTP API does, such as `cancel`, `list`, `files`, `report` and `trajectory`. */
    readonly client: Client,
    private readonly attend: Attend,
  ) {}

  /** Resolves when the run has ended, however it has, or when it waits for a person. */
  async run<Name extends Named<Schemas>>(
    request: RunRequest<Name>,
    listeners: Listeners = {},
  ): Promise<ResultOf<Schemas, Name>> {
    listeners.signal?.throwIfAborted();
    return this.#follow((await this.start(request)).id, listeners);
  }

  /** Resolves as soon as the run is stored. */
  async start<Name extends Named<Schemas>>({
    follows,
    idempotency_key,
    attachments,
    ...request
  }: RunRequest<Name>): Promise<RunRecord> {
    const start = { ...request, attachments: uploadsOf(attachments) };
    const record = await (follows === undefined
      ? this.client.start(start, idempotency_key)
      : this.#startTurn(follows, start, idempotency_key));
    const { workflow = record.workflow } = request;
    // Its output would have the wrong type, or the message would be dropped.
    if (record.workflow !== workflow || (follows === undefined) !== !(record.turn ?? record.revision))
      throw new UserError(
        `idempotency_key: it has been used for other work, by run ${record.id}. Give each run its own.`,
        409,
      );
    return record;
  }

  /** As `run` does, for a run that has been started. `Name` says which workflow's output to expect. */
  async wait<Name extends Named<Schemas> = string>(
    id: string,
    listeners: Listeners = {},
  ): Promise<ResultOf<Schemas, Name>> {
    // A crash can come between storing a run and starting it.
    if ((await this.client.get(id)).status === "queued") await this.client.resume(id);
    return this.#follow(id, listeners);
  }

  /** Answers one of a waiting run's `pending_approvals`, and waits again. */
  async answer<Name extends Named<Schemas> = string>(
    id: string,
    approvalId: string,
    answer: AnswerRequest,
    listeners: Listeners = {},
  ): Promise<ResultOf<Schemas, Name>> {
    await this.client.answer(id, approvalId, answer);
    return this.#follow(id, { ...listeners, answered: approvalId });
  }

  /** Grades each variant of a workflow on some tasks, or waits for the evaluation with this id. Resolves when it has ended. */
  evaluate<Name extends Named<Schemas>>(
    request: EvaluateRequest<Name, NoInfer<ExpectedOf<Schemas, Name>>> | string,
    listeners: EvaluationListeners = {},
  ): Promise<EvaluationRecord> {
    return evaluate(this.client, this.attend, request, listeners);
  }

  async #startTurn(id: string, request: StartRun, key: string | undefined): Promise<RunRecord> {
    const [misplaced] =
      Object.entries(request).find(([name, value]) => value !== undefined && !OF_A_TURN.includes(name)) ?? [];
    if (misplaced) throw new UserError(`${misplaced}: only a conversation's first turn can have it.`);
    const { task: text, workflow, thinking_level, max_cost_usd } = request;
    const earlier = await this.client.get(id);
    if (workflow !== undefined && workflow !== earlier.workflow)
      throw new UserError(
        `follows: run ${id} is of the workflow "${earlier.workflow}". To feed "${workflow}" with it, use from_runs.`,
      );
    return this.client.revise(id, { text, thinking_level, max_cost_usd }, key);
  }

  async #follow<Result>(id: string, following: Following): Promise<Result> {
    await this.attend(id, (own) => {
      const signal = AbortSignal.any([own, following.signal].filter((one) => one !== undefined));
      return follow(this.client, id, { ...following, signal });
    });
    return (await this.client.get(id)) as Result;
  }
}
