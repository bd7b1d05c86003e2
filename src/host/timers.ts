import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../errors.js";
import type { Functions, Log } from "./functions.js";

const HOUR_MS = 3_600_000;

/**
 * A laptop is often off at the hour that a schedule names, so timer functions run now and then hourly.
 * Resolves once `closing` has fired and none of them is running.
 */
export async function runTimers(functions: Functions, closing: AbortSignal, log: Log): Promise<void> {
  while (!closing.aborted) {
    await Promise.all(
      functions.timers.map((name) =>
        functions
          .invoke(name, { isPastDue: false })
          .catch((error) => log(`${name} failed: ${messageOf(error)}`)),
      ),
    );
    await sleep(HOUR_MS, undefined, { signal: closing, ref: false }).catch(() => {});
  }
}
