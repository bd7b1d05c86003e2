import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages";
import type { Ending, EventBody } from "../runs/events.js";
import type { Entry, Run } from "../runs/run.js";
import type { Services } from "../services.js";
import { WorkspaceError } from "../workspace/history.js";
import type { ArgsOf, Mark, StepCall, StepName, StepOutcome, StepReply, ValueOf } from "./protocol.js";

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

  constructor(
    readonly services: Services,
    readonly run: Run,
    readonly call: StepCall,
    /** Fires when the run is cancelled. */
    readonly signal: AbortSignal,
  ) {}

  emit(event: EventBody, content?: ContentBlockParam[]): void {
    this.#events.push(event);
    this.#content = content ?? this.#content;
  }

  /** Stores what has been emitted so far. With a key, that happens at most once. */
  async save(key?: string, result?: unknown): Promise<void> {
    const entry = {
      key,
      result,
      iteration: this.call.iteration,
      events: this.#events,
      content: this.#content,
    };
    this.#events = [];
    this.#content = undefined;
    if (key !== undefined || entry.events.length > 0) await this.run.append(entry);
  }

  /** Does a part of the step once, however often the step is repeated. */
  async once<T>(part: string, work: () => Promise<T>): Promise<T> {
    const key = `${this.call.key}:${part}`;
    if (!this.run.has(key)) await this.save(key, await work());
    return this.run.resultOf(key) as T;
  }
}

/** Makes an activity safe to deliver twice, even at the same time: the second delivery gets the first's result. */
export async function runStep<Name extends StepName>(
  services: Services,
  name: Name,
  activity: Activity<Name>,
  call: StepCall<ArgsOf<Name>>,
): Promise<StepReply> {
  return services.store.storage.exclusive(`steps/${call.runId}`, async () => {
    const run = await services.store.open(call.runId);
    const attemptKey = `${call.key}#${call.attempt}`;
    let outcome = (run.resultOf(call.key) ?? run.resultOf(attemptKey)) as StepOutcome | undefined;

    // A run that has ended takes no more steps, but may still have to finish clearing up.
    if (run.progress.finished && name !== "finish") outcome ??= stop(run.progress.finished.stop_reason);
    if (!outcome) {
      const cancellation = new AbortController();
      const step = new Step(services, run, call, cancellation.signal);
      const unwatch = name === "finish" ? undefined : await watchForCancel(services, run, cancellation);
      outcome = await perform(step, () => activity(step, call.args)).finally(unwatch);
      await step.save(outcome.kind === "wait" ? attemptKey : call.key, outcome);
    }
    return { ...outcome, contextTokens: run.transcript.tokens, costUsd: run.progress.cost };
  });
}

async function perform(step: Step, activity: () => Promise<StepOutcome>): Promise<StepOutcome> {
  const { run, call, signal } = step;
  if (signal.aborted) return stop("cancelled");
  if (call.marks.length > 0 && !run.progress.finished) {
    const events = call.marks.map((mark) => eventFor(mark, run));
    await run.append({ key: `${call.key}:begin`, iteration: call.iteration, events });
  }
  try {
    return await activity();
  } catch (error) {
    if (signal.aborted) return stop("cancelled");
    if (error instanceof WorkspaceError) return stop("workspace_error", error.message);
    throw error;
  }
}

function eventFor(mark: Mark, run: Run): Entry["events"][number] {
  const { iteration } = mark;
  return "phase" in mark
    ? { type: "phase", phase: mark.phase, iteration }
    : { type: "note", text: run.spec.prompts.cues[mark.cue], iteration };
}

/** The cancel may have been received by another process or machine, so the store is the only way to hear of it. */
async function watchForCancel(
  { store }: Services,
  run: Run,
  cancellation: AbortController,
): Promise<() => void> {
  const look = async (): Promise<void> => {
    if (await store.isCancelled(run.id)) cancellation.abort();
  };
  await look();
  const timer = setInterval(() => look().catch(() => {}), store.storage.pollMs); // The next look tries again.
  return () => clearInterval(timer);
}
