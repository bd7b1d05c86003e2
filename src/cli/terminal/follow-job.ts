import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "../../api/client.js";
import type { Connection } from "./connection.js";
import { pausedHint, stillRunningHint, whileFollowing } from "./follow.js";

/** A feature batch or an evaluation: something that starts runs, and is followed by polling its record. */
export interface Job<T extends { status: string }> {
  id: string;
  /** Whether this process takes on the job and its runs, unless another has them. */
  works: boolean;
  pollMs: { embedded: number; remote: number };
  read(): Promise<T>;
  runsOf(record: T): string[];
  view: { show(record: T): void; clear(): void };
}

const MOST_FAILED_POLLS = 120;

/** Shows a job until it ends. */
export async function followJob<T extends { status: string }>(
  { host }: Connection,
  { id, works, pollMs, read, runsOf, view }: Job<T>,
): Promise<T> {
  const engine = works ? host?.engine : undefined;
  const exitHint = (await engine?.adopt(id)) ? pausedHint(id) : stillRunningHint(id);

  return whileFollowing({ host, exitHint, clear: () => view.clear() }, async () => {
    for (let failures = 0; ; await sleep(host ? pollMs.embedded : pollMs.remote)) {
      // A service that is restarting will be back.
      const record = await read().catch((error) => {
        const isTransient = error instanceof ServiceError && (error.status === 0 || error.status >= 500);
        if (!isTransient || ++failures > MOST_FAILED_POLLS) throw error;
      });
      if (!record) continue;
      failures = 0;
      view.show(record);

      const parts = [id, ...runsOf(record)];
      const orphans = new Set(await engine?.orphans());
      // The job's next round cancels a run whose history is damaged.
      for (const each of parts)
        if (orphans.has(each) && !(await engine?.damageOf(each))) await engine?.adopt(each);
      if (record.status === "running") continue;
      for (const each of parts) await engine?.settled(each);
      view.clear();
      return record;
    }
  });
}
