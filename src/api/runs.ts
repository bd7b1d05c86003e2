import { FieldError } from "../errors.js";
import { stateOfBranch } from "../runs/branch-state.js";
import { familyOf } from "../runs/family.js";
import { ownerOf } from "../runs/owner.js";
import type { Run } from "../runs/run.js";
import type { RunStore } from "../runs/store.js";
import { unlessDamaged } from "../storage/damage.js";
import type { Workspaces } from "../workspace/checkouts/workspaces.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import { handle } from "./handler.js";
import { Media } from "./route.js";
import { ROUTES } from "./routes.js";

export const listRuns = handle(ROUTES.listRuns, ["store"], ({ query }, { store }) => {
  const { limit, cursor, ...filter } = query;
  return store.list({ limit, from: cursor }, filter);
});

export const getRun = handle(ROUTES.getRun, ["store"], async ({ run }, { store }) => {
  const record = await store.currentRecord(run);
  const damage = !record.stop_reason && (await store.engineDamage(run.id));
  return damage ? { ...record, notices: [...record.notices, damage.message] } : record;
});

export const getFamily = handle(ROUTES.getFamily, ["store"], async ({ run }, { store }) =>
  familyOf(store, await store.currentRecord(run)),
);

export const getBranch = handle(ROUTES.getBranch, ["tokens"], async ({ run }, { tokens }) => ({
  state: await stateOfBranch(run, run.spec.source, tokens),
}));

export const getDiff = handle(
  ROUTES.getDiff,
  ["store", "workspaces"],
  async ({ run, query }, { store, workspaces }) => {
    const headers = { "content-type": "text/x-diff; charset=utf-8", "x-content-type-options": "nosniff" };
    const { onto, gradedFrom } = run.plan;
    if (query.of === "branch" && onto && !gradedFrom)
      throw new FieldError(
        "of",
        `run ${run.id} was judged on its own change alone, so it has no diff of the whole branch.`,
        409,
      );
    const base = query.of === "branch" && gradedFrom;
    return new Media(
      await (base ? patchFrom(base, run, workspaces) : patchOf(run, store, workspaces)),
      headers,
    );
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

function patchFrom({ commit, tree }: Checkpoint, run: Run, workspaces: Workspaces): Promise<Buffer> {
  return workspaces.withHistory(ownerOf(run), async (history) => {
    await history.fetch(commit);
    return history.patch(tree, run.progress.checkpoint.tree);
  });
}
