import { ownerOf } from "../runs/owner.js";
import { recordOf } from "../runs/record.js";
import type { Run } from "../runs/run.js";
import type { RunStore } from "../runs/store.js";
import { unlessDamaged } from "../storage/damage.js";
import type { Workspaces } from "../workspace/checkouts/workspaces.js";
import { handle } from "./handler.js";
import { Media } from "./route.js";
import { ROUTES } from "./routes.js";

export const listRuns = handle(ROUTES.listRuns, ["store"], ({ query }, { store }) => {
  const { limit, cursor, ...filter } = query;
  return store.list({ limit, from: cursor }, filter);
});

export const getRun = handle(ROUTES.getRun, ["store"], async ({ run }, { store }) => {
  const record = recordOf(run);
  const damage = !record.stop_reason && (await store.engineDamage(run.id));
  return damage ? { ...record, notices: [...record.notices, damage.message] } : record;
});

export const getDiff = handle(
  ROUTES.getDiff,
  ["store", "workspaces"],
  async ({ run }, { store, workspaces }) => {
    const headers = { "content-type": "text/x-diff; charset=utf-8", "x-content-type-options": "nosniff" };
    return new Media(await patchOf(run, store, workspaces), headers);
  },
);

async function patchOf(run: Run, store: RunStore, workspaces: Workspaces): Promise<Buffer> {
  const from = run.progress.start.tree;
  const to = run.progress.checkpoint.tree;
  if (from === to) return Buffer.alloc(0);
  // A damaged patch can be made again from the checkpoints.
  const stored = await unlessDamaged(store.artifact(run.id, "patch"));
  return stored ?? workspaces.withHistory(ownerOf(run), (history) => history.patch(from, to));
}
