import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages";
import type { ArgsOf, Ending, StepCall, StepName, StepOutcome, ValueOf } from "../loop/protocol.js";
import type { Budgets } from "../models/budgets.js";
import type { ModelClient } from "../models/client.js";
import type { Endpoints } from "../models/endpoints.js";
import type { AnswerCheck } from "../runs/answer-check.js";
import type { EventBody } from "../runs/events.js";
import { ownerOf } from "../runs/owner.js";
import type { Pinning } from "../runs/pin.js";
import type { Entry, Run } from "../runs/run.js";
import type { RunSpec } from "../runs/spec.js";
import type { RunStore } from "../runs/store.js";
import type { Secrets } from "../safety/guards/secrets.js";
import type { McpServers } from "../tools/mcp/servers.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Workspaces } from "../workspace/checkouts/workspaces.js";
import type { History } from "../workspace/git/history.js";
import type { Tokens } from "../workspace/git/tokens.js";

/** What the steps of a run work with. */
export interface StepServices extends Pinning {
  store: RunStore;
  workspaces: Workspaces;
  tokens: Tokens;
  /** By the name that a plan gives. Each resolves to what fails, or to an outcome if it cannot tell yet. */
  jobTests: Record<string, (step: Step) => Promise<string | StepOutcome<never> | undefined>>;
  model: ModelClient;
  endpoints: Endpoints;
  budgets: Budgets;
  secrets: Secrets;
  tools: Toolbox;
  mcp: McpServers;
  /** By what a workflow `produces`. */
  validators: Record<string, Validator>;
  /** A program's, by workflow. */
  answerChecks: ReadonlyMap<string, AnswerCheck>;
  /** What this process lacks to work on a run, in words that follow its id. */
  lackOf(spec: Pick<RunSpec, "workflow" | "models">): string | undefined;
}

/** Checks work that the repository's own checks cannot judge, by reading it. */
export interface Validator {
  /** Stands on the record where a check's command would. */
  title: string;
  /** What is wrong with the change between two trees, in words for the agent. */
  findProblem(history: History, from: string, to: string): Promise<string | undefined>;
}

export type Activity<Name extends StepName> = (
  step: Step,
  args: ArgsOf<Name>,
) => Promise<StepOutcome<ValueOf<Name>>>;

export const done = <const Value>(value: Value): StepOutcome<Value> => ({ kind: "done", value });
export const stop = (stop_reason: Ending["stop_reason"], error?: string): StepOutcome<never> => ({
  kind: "stop",
  ending: { stop_reason, error },
});

/** One execution of an activity. What it emits is stored together with its result, or not at all. */
export class Step {
  #events: Entry["events"] = [];
  #content: ContentBlockParam[] | undefined;
  #release: Pick<Entry, "released" | "charge" | "hold"> | undefined;

  constructor(
    readonly services: StepServices,
    readonly run: Run,
    readonly call: StepCall,
    /** Fires when the run is cancelled. */
    readonly signal: AbortSignal,
  ) {}

  /** The run's commits, without its files. */
  history(): Promise<History> {
    return this.services.workspaces.history(ownerOf(this.run), this.signal);
  }

  emit(event: EventBody, content?: ContentBlockParam[]): void {
    this.#events.push(event);
    this.#content = content ?? this.#content;
  }

  /** Stores what has been emitted so far, with secrets redacted. With a key, that happens at most once. */
  async save(key?: string, result?: unknown, options?: { isLazy: boolean }): Promise<void> {
    const entry: Entry = {
      key,
      iteration: this.call.iteration,
      ...this.services.secrets.redactAll({ result, events: this.#events }),
      content: this.#content,
      ...this.#release,
    };
    this.#events = [];
    this.#content = undefined;
    this.#release = undefined;
    if (key !== undefined || entry.events.length > 0 || entry.released) await this.run.append(entry, options);
  }

  /** Says that the latest model call is over. With the next save, its worst case gives way to its cost and to `lost`. */
  releaseHold(charge: Entry["charge"], lost?: Entry["hold"]): void {
    this.#release = { released: true, charge, hold: lost };
  }

  get hasUnsavedCall(): boolean {
    return this.#release !== undefined;
  }

  /** Does a part of the step once, however often the step is repeated. */
  async once<T>(part: string, work: () => Promise<T>): Promise<T> {
    const key = `${this.call.key}:${part}`;
    if (!this.run.has(key)) await this.save(key, await work());
    return this.run.resultOf(key) as T;
  }
}
