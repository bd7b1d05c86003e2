import type { DurableOrchestrationContext } from "durable-functions";
import { Halt, Loop } from "./loop.js";
import { act, critique, postprocess, precheck, runTools, think } from "./phases.js";
import type { Ending } from "./protocol.js";
import { singleShot } from "./single-shot.js";
import type { LoopState } from "./state.js";
import type { Flow } from "./wait.js";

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

export function* agentLoop(durable: DurableOrchestrationContext, state: LoopState): Flow {
  const loop = new Loop(durable, state);
  const ending = yield* unlessHalted(iterateAWhile(loop));
  if (ending) yield* loop.finish(ending);
  else durable.continueAsNew(loop.state);
}

/** A run with no model, whose whole work is one step. */
export function* singleStep(durable: DurableOrchestrationContext, state: LoopState, step: string): Flow {
  const loop = new Loop(durable, state);
  const ending = yield* unlessHalted(loop.callStep<null>(step, null));
  yield* loop.finish(ending ?? { stop_reason: "answered" });
}

function* iterateAWhile(loop: Loop): Flow<Ending | undefined> {
  if (loop.isAtStart) yield* loop.step("prepare", null);
  if (loop.state.policy.isSingleShot) return yield* singleShot(loop);
  for (let count = 0; count < ITERATIONS_PER_HISTORY; count++) {
    const ending = yield* iterate(loop);
    if (ending) return ending;
  }
  return undefined;
}

function* unlessHalted<Result>(flow: Flow<Result>): Flow<Result | Ending> {
  try {
    return yield* flow;
  } catch (error) {
    if (error instanceof Halt) return error.ending;
    throw error;
  }
}

function thinks({ policy, needsPlan }: LoopState): boolean {
  return policy.level !== "off" && (policy.mode === "dense" || needsPlan);
}

function critiques({ policy }: LoopState): boolean {
  return policy.level === "high";
}
