// Starts a pull request's revisions, under its one cap.

import type { Run } from "../../runs/run.js";
import { type RevisionRequest, revise } from "../revisions/revise.js";
import type { PullBranch } from "./pull-branch.js";
import { startFor } from "./start.js";
import type { Cause, Watch } from "./watch.js";

export type Asked = Pick<RevisionRequest, "text" | "requested_by" | "update" | "shown">;

/** Resolves to why it was refused, if it was. */
export function startRevision(
  watch: Watch,
  { branch }: PullBranch,
  cause: Cause,
  asked: Asked,
): Promise<string | undefined> {
  const { id, watcher, listing, state, services } = watch;
  const spent = Object.values(state.spent).reduce((sum, usd) => sum + usd, 0);
  const pull = { id, watcher, max_cost_usd: Math.max(0, Number((listing.max_cost_usd - spent).toFixed(8))) };
  return startFor(watch, cause, (runId) => revise(branch, { ...asked, id: runId, pull }, services));
}

/** The first run, and revisions that were asked for elsewhere, are on no ledger of the pull request's, but count. */
export function noteSpending({ state }: Watch, { runs }: PullBranch): void {
  const isOffLedger = ({ spec: { role } }: Run): boolean => role.kind !== "revision" || !role.pull;
  for (const { id, progress, charges } of runs.filter(isOffLedger))
    state.spent[id] = progress.spent + progress.unconfirmed.usd + charges.assumedCost;
}
