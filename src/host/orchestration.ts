import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../errors.js";
import type { Lazy } from "../system/lazy.js";
import { byPresentClock, timerFires } from "./clock.js";
import type { Entities } from "./entities.js";
import type { Functions, Log } from "./functions.js";
import type { Execution, Journal } from "./journal.js";
import {
  type Action,
  ActionType,
  EventType,
  type HistoryEvent,
  leavesOf,
  nameOf,
  type OrchestratorState,
  SCHEMA_VERSION,
  type Task,
  tasksOf,
} from "./protocol.js";

export interface Runtime {
  functions: Lazy<Functions>;
  entities: Entities;
  log: Log;
  /** Once it fires, every wait is given up, and no step is begun. */
  closing: AbortSignal;
  /** Resolves once the orchestration has ended. */
  runChild(id: string, execution: Execution): Promise<void>;
}

interface Arrival {
  events: HistoryEvent[];
  recorded?(): Promise<void>;
}

const POLL_MS = 200;

/** Runs an orchestration to its end: replay, do what it is waiting for, journal the result, and again. */
export async function drive(journal: Journal, runtime: Runtime): Promise<void> {
  const functions = await runtime.functions();
  let current = await journal.read();
  while (current) {
    const { execution, history } = current;
    let state = await replay(journal.id, execution, history, functions);
    while (!state.isDone) {
      const { events, recorded } = await nextArrival(state.actions.flat(), history, journal, runtime);
      history.push(...(await journal.append({ time: new Date().toISOString(), events })));
      await recorded?.();
      state = await replay(journal.id, execution, history, functions);
    }

    const last = state.actions.flat().at(-1);
    if (last?.actionType !== ActionType.ContinueAsNew) return journal.remove();
    current = await journal.restart({ ...execution, input: last.input, time: new Date().toISOString() });
  }
}

/** Feeds a history to the SDK, and makes sure that the code still takes the steps that the history took. */
export async function replay(
  instanceId: string,
  { name, input }: Execution,
  history: HistoryEvent[],
  functions: Functions,
): Promise<OrchestratorState> {
  const trigger = {
    history: byPresentClock(history),
    input,
    instanceId,
    isReplaying: false,
    upperSchemaVersion: SCHEMA_VERSION,
  };
  const state = (await functions.invoke(name, trigger)) as OrchestratorState;
  const tasks = tasksOf(state.actions.flat());
  for (const { EventType: type, EventId: id = -1, Name: recorded } of history) {
    const task = tasks[id];
    if (type === EventType.TaskScheduled && recorded !== (task && nameOf(task))) {
      throw new Error(
        `The history of ${instanceId} has "${recorded}" as step ${id}, and this version of the code does not.`,
      );
    }
  }
  return state;
}

/** The app waits for one action at a time: a task, or the first of a timer and an external event. */
async function nextArrival(
  actions: Action[],
  history: HistoryEvent[],
  journal: Journal,
  runtime: Runtime,
): Promise<Arrival> {
  const tasks = tasksOf(actions);
  const { closing } = runtime;
  const losers = new AbortController();
  const giveUp = (): void => losers.abort();
  const awaited = actions.slice(-1).flatMap(leavesOf);
  if (awaited.length === 0)
    throw new Error(`${journal.id} is waiting for nothing after ${history.length} events.`);
  if (closing.aborted || awaited[0]?.actionType !== ActionType.CallActivity) await journal.flush();
  closing.throwIfAborted();
  closing.addEventListener("abort", giveUp);
  try {
    return await Promise.race(
      awaited.map(async (action): Promise<Arrival> => {
        const id = tasks.indexOf(action as Task);
        const task = tasks[id];
        if (!task) return nextRaised(journal, losers.signal);
        const scheduled = { EventType: EventType.TaskScheduled, EventId: id, Name: nameOf(task) };
        return { events: [scheduled, ...(await perform(task, id, history, losers.signal, runtime))] };
      }),
    );
  } finally {
    closing.removeEventListener("abort", giveUp);
    if (awaited.length > 1) giveUp();
  }
}

async function perform(
  task: Task,
  id: number,
  history: readonly HistoryEvent[],
  signal: AbortSignal,
  runtime: Runtime,
): Promise<HistoryEvent[]> {
  switch (task.actionType) {
    case ActionType.CallActivity:
      try {
        const functions = await runtime.functions();
        const result = await functions.invoke(task.functionName, structuredClone(task.input));
        return [
          { EventType: EventType.TaskCompleted, TaskScheduledId: id, Result: JSON.stringify(result ?? null) },
        ];
      } catch (error) {
        runtime.log(`The "${task.functionName}" step failed: ${messageOf(error)}`);
        return [
          { EventType: EventType.TaskFailed, TaskScheduledId: id, Reason: messageOf(error), Details: "" },
        ];
      }
    case ActionType.CallSubOrchestrator: {
      const { instanceId, functionName: name, version, input } = task;
      await runtime.runChild(instanceId, { name, version, input, time: new Date().toISOString() });
      return [
        { EventType: EventType.SubOrchestrationInstanceCompleted, TaskScheduledId: id, Result: "null" },
      ];
    }
    case ActionType.CallEntity: {
      const result = await runtime.entities.operate(task.instanceId, task.operation, task.input);
      return [
        { EventType: EventType.EventSent, EventId: id, Input: JSON.stringify({ id: `call-${id}` }) },
        { EventType: EventType.EventRaised, Name: `call-${id}`, Input: JSON.stringify({ result }) },
      ];
    }
    case ActionType.CreateTimer:
      await timerFires(task.fireAt, history, signal);
      return [{ EventType: EventType.TimerFired, TimerId: id }];
  }
}

async function nextRaised(journal: Journal, signal: AbortSignal): Promise<Arrival> {
  for (;;) {
    const raised = await journal.nextRaised();
    if (raised) {
      return {
        events: [{ EventType: EventType.EventRaised, Name: raised.name, Input: raised.input }],
        recorded: raised.remove,
      };
    }
    await sleep(POLL_MS, undefined, { signal });
  }
}
