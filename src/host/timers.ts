import { messageOf } from "../errors.js";
import type { Functions, Log } from "./functions.js";

const HOUR_MS = 3_600_000;

/** A laptop is often off at the hour that a schedule names, so timer functions run at the start and then hourly. */
export function runTimerFunctions(functions: Functions, log: Log): void {
  const tick = (): void => {
    for (const { name } of functions.withTrigger("timerTrigger")) {
      functions
        .invoke(name, { isPastDue: false })
        .catch((error) => log(`${name} failed: ${messageOf(error)}`));
    }
  };
  tick();
  setInterval(tick, HOUR_MS).unref();
}
