import { UserError } from "../errors.js";
import type { Run } from "./run.js";
import type { RunSpec } from "./spec.js";
import type { RunStore } from "./store.js";

/** Stores a run if the service has room for it. With a key that is taken, resolves to that key's run instead. */
export function admitRun(store: RunStore, spec: RunSpec, idempotencyKey?: string): Promise<Run> {
  return store.storage.exclusive("admission", async () => {
    const existing = idempotencyKey && (await store.claimed(idempotencyKey));
    if (existing) return existing;

    const limit = spec.service.max_unfinished_runs;
    if (await store.hasUnfinished(limit)) {
      throw new UserError(
        `The service has ${limit} unfinished runs, which is its limit. Wait, cancel some, or raise max_unfinished_runs in service.yaml.`,
        429,
      );
    }
    return idempotencyKey ? store.claim(idempotencyKey, spec) : store.create(spec);
  });
}
