import type { Platform } from "../app.js";
import { UserError } from "../errors.js";
import { isBatchId } from "../jobs/ids.js";
import { branchOf } from "../jobs/revisions/own-branch.js";
import { type RevisionRequest, revise } from "../jobs/revisions/revise.js";
import { isConversation, nextTurn } from "../runs/conversation.js";
import { ensureStarted } from "../runs/orchestration.js";
import { recordOf } from "../runs/record.js";
import type { Run } from "../runs/run.js";
import { ownKey } from "./caller.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";

export const reviseRun = handle(
  ROUTES.reviseRun,
  "all",
  async ({ params, headers, body, caller }, platform) => {
    const request = { ...body, requested_by: caller.name };
    const run = await followUp(params.id, request, platform, ownKey(caller, headers["Idempotency-Key"]));
    await ensureStarted(platform, run);
    return recordOf(run);
  },
);

async function followUp(
  id: string,
  request: RevisionRequest,
  platform: Platform,
  key?: string,
): Promise<Run> {
  const named = isBatchId(id) ? undefined : await platform.store.open(id);
  if (!named || !isConversation(named)) return revise(await branchOf(id, platform), request, platform, key);
  const misplaced = (["update", "known_failures"] as const).find((option) => request[option]);
  if (misplaced) throw new UserError(`${misplaced}: run ${id} has no branch, so leave this out.`);
  return nextTurn(named, request, platform, key);
}
