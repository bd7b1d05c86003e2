// The orchestration of every job that is done in rounds. It is replayed, so it is held to the loop's rules.

import type { DurableOrchestrationContext } from "durable-functions";
import { requireKnownVersion } from "../loop/state.js";
import { type Flow, wokenBefore } from "../loop/wait.js";

/** Orchestration histories call every job's id `batchId`. */
export interface RoundsInput {
  version: number;
  batchId: string;
}

export interface RoundCall {
  batchId: string;
  /** How many rounds in a row have thrown. */
  faults: number;
}

const ROUNDS_PER_HISTORY = 10;
/** Each run wakes its job when it ends. This is for a wake-up that was lost. */
const LOOK_AGAIN_MS = 60_000;
const AFTER_A_FAULT_MS = 5000;

/** Each round moves everything on as far as it can go, then waits for a run to end. */
export function* inRounds(durable: DurableOrchestrationContext, activity: string): Flow {
  const input = durable.getInput<RoundsInput>();
  requireKnownVersion(input.version);

  for (let round = 0, faults = 0; round < ROUNDS_PER_HISTORY; round++) {
    try {
      const status = yield durable.callActivity(activity, {
        batchId: input.batchId,
        faults,
      } satisfies RoundCall);
      if (status === true) return;
      durable.setCustomStatus(status);
      faults = 0;
    } catch {
      faults++;
    }
    yield* wokenBefore(
      durable,
      durable.currentUtcDateTime.getTime() + (faults > 0 ? AFTER_A_FAULT_MS : LOOK_AGAIN_MS),
    );
  }
  durable.continueAsNew(input);
}
