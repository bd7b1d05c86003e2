import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "../../api/client.js";
import type { BatchRecord } from "../../features/record.js";
import { type Connection, connect, repoArgument } from "../connection.js";
import { describeBatch, FeaturesView, featureTable } from "../features-view.js";
import { pausedFarewell, stillRunningFarewell, whileAttached } from "../follow.js";
import { print, printJson, say } from "../terminal.js";

export interface FeaturesOptions {
  repo: string;
  ref?: string;
  only?: string[];
  maxCost?: number;
  retry?: boolean;
  list?: boolean;
  json?: boolean;
}

const POLL_MS = { embedded: 200, remote: 1000 };
const MOST_FAILED_POLLS = 120;

export async function features(options: FeaturesOptions): Promise<number> {
  const connection = await connect();
  const request = { repo: repoArgument(options.repo), ref: options.ref, only: options.only };
  if (options.list) {
    const records = await connection.client.listFeatures(request);
    if (options.json) printJson(records);
    else print(featureTable(records));
    return 0;
  }
  const { id } = await connection.client.startFeatures({
    ...request,
    max_cost_usd: options.maxCost,
    retry: options.retry,
  });
  say(`Feature batch ${id}`);
  return reportBatch(await followBatch(connection, id, { works: true }), options);
}

/** Shows a batch until it ends. If this process `works`, it takes on the batch and its runs unless another has them. */
export function followBatch(
  { client, host }: Connection,
  id: string,
  { works }: { works: boolean },
): Promise<BatchRecord> {
  const engine = works ? host?.engine : undefined;
  const view = new FeaturesView(process.stderr);
  const farewell = engine?.adopt(id) ? pausedFarewell(id) : stillRunningFarewell(id);

  return whileAttached({ host, farewell, clear: () => view.clear() }, async () => {
    for (let failures = 0; ; await sleep(host ? POLL_MS.embedded : POLL_MS.remote)) {
      // A service that is restarting will be back.
      const batch = await client.batch(id).catch((error) => {
        const isPassing = error instanceof ServiceError && (error.status === 0 || error.status >= 500);
        if (!isPassing || ++failures > MOST_FAILED_POLLS) throw error;
      });
      if (!batch) continue;
      failures = 0;
      view.show(batch);

      const orphans = new Set(await engine?.orphans());
      const runs = batch.features.flatMap(({ attempts }) =>
        attempts.flatMap((attempt) => Object.values(attempt.runs)),
      );
      for (const each of [id, ...runs]) if (orphans.has(each)) engine?.adopt(each);
      if (batch.status === "running") continue;
      for (const each of [id, ...runs]) await engine?.settled(each);
      view.clear();
      return batch;
    }
  });
}

export function reportBatch(batch: BatchRecord, { json }: { json?: boolean }): number {
  if (json) {
    say(describeBatch(batch));
    printJson(batch.features);
  } else print(describeBatch(batch));
  return batch.status === "completed" ? 0 : 1;
}
