import type { OrchestrationContext } from "durable-functions";
import type { Ending } from "../activities/protocol.js";
import { critiques, thinks } from "./levels.js";
import { type Flow, Halt, Loop } from "./loop.js";
import { act, critique, postprocess, precheck, runTools, think } from "./phases.js";
import { LOOP_VERSION, type LoopState } from "./state.js";

export const ORCHESTRATOR = "agentLoop";

/** Every step replays the history so far, so the orchestration starts a fresh one this often. */
const ITERATIONS_PER_HISTORY = 4;

function* iterate(loop: Loop): Flow<Ending | undefined> {
  yield* precheck(loop);
  if (thinks(loop.state)) {
    yield* think(loop);
    if (critiques(loop.state) && (yield* critique(loop)) === "revise") yield* think(loop);
  }
  const reply = yield* act(loop);
  const result = reply === "tools" ? yield* runTools(loop) : reply;
  return yield* postprocess(loop, result);
}

export function* agentLoop({ df: durable }: OrchestrationContext): Flow<Ending["stop_reason"] | undefined> {
  const loop = new Loop(durable, structuredClone(durable.getInput<LoopState>()));
  if (loop.state.version > LOOP_VERSION) {
    throw new Error("This run was started by a newer Sixphase. Upgrade Sixphase to carry it on.");
  }
  const ending = yield* iterateAWhile(loop);
  if (!ending) {
    durable.continueAsNew(loop.state);
    return undefined;
  }
  const { messages } = yield* loop.inbox({ name: "close" });
  yield* loop.step("finish", { ending, messageIds: messages });
  return ending.stop_reason;
}

function* iterateAWhile(loop: Loop): Flow<Ending | undefined> {
  try {
    if (loop.state.iteration === 0) yield* loop.step("prepare", null);
    for (let count = 0; count < ITERATIONS_PER_HISTORY; count++) {
      const ending = yield* iterate(loop);
      if (ending) return ending;
    }
    return undefined;
  } catch (error) {
    if (error instanceof Halt) return error.ending;
    throw error;
  }
}
