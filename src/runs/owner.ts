// Runs, as the workspaces see them.

import type { Checkpoint, Owner, Owners } from "../workspace/git/owner.js";
import { createdAt, isRunId } from "./id.js";
import type { Run } from "./run.js";
import type { RunStore } from "./store.js";

/** A run that this store does not know may belong to another host that uses the same folder. */
const UNKNOWN_KEPT_MS = 7 * 86_400_000;

export function ownerOf(run: Run): Owner {
  const { id, created_at, source, service, workflow } = run.spec;
  const { commits, checkpoint } = run.progress;
  return {
    id,
    createdAt: created_at,
    source,
    origin: originOf(run),
    commits,
    checkpoint,
    remotes: service.remotes,
    passEnv: workflow.pass_env,
    journal: run,
  };
}

/** The user's own commit, which differs from the starting commit where a run builds on other runs' work. */
export function originOf({ spec }: Run): Checkpoint {
  return spec.profile.origin ?? spec.source;
}

export function ownersIn(store: RunStore, restoreSource: (run: Run) => Promise<void>): Owners {
  return {
    saveBundle: (id, commit, bundle) => store.saveArtifact(id, `checkpoints/${commit}.bundle`, bundle),
    bundle: (id, commit) => store.artifact(id, `checkpoints/${commit}.bundle`),
    restoreSource: async (id) => restoreSource(await store.open(id)),
    isIdle: async (id) =>
      isRunId(id) &&
      store.record(id).then(
        (record) => (record ? record.stop_reason !== null : createdAt(id) < Date.now() - UNKNOWN_KEPT_MS),
        () => false,
      ),
  };
}
