import type { Platform } from "../app.js";
import { parse } from "../config/problems.js";
import { FieldError } from "../errors.js";
import { isBatchId } from "../jobs/ids.js";
import { describePlace, wordsAbout } from "../jobs/revisions/comments.js";
import { branchOf } from "../jobs/revisions/own-branch.js";
import { type RevisionRequest, revise } from "../jobs/revisions/revise.js";
import { isConversation, nextTurn } from "../runs/conversation.js";
import { ensureStarted } from "../runs/orchestration.js";
import { recordOf } from "../runs/record.js";
import type { Run } from "../runs/run.js";
import { ownKey } from "./caller.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";
import { type LineComment, messageSchema } from "./schemas.js";

export const reviseRun = handle(
  ROUTES.reviseRun,
  "all",
  async ({ params, headers, body, caller }, platform) => {
    const { text, comments = [], ...options } = body;
    const request = { ...options, ...wordsOf(text, comments), requested_by: caller.name };
    const run = await followUp(params.id, request, platform, ownKey(caller, headers["Idempotency-Key"]));
    await ensureStarted(platform, run);
    return recordOf(run);
  },
);

/** The lines that are commented on are the repository's text, so they are kept apart from what the person says. */
function wordsOf(
  text: string | undefined,
  comments: readonly LineComment[],
): Pick<RevisionRequest, "text" | "shown"> {
  const said = [text ?? [], comments.map((comment) => wordsAbout(comment, comment.text))].flat().join("\n\n");
  const output = comments
    .flatMap((comment) => (comment.code ? `${describePlace(comment)}\n${comment.code}` : []))
    .join("\n\n");
  return {
    text: parse(messageSchema, { text: said || undefined }).text,
    shown: output ? [{ cue: "review_places", output }] : undefined,
  };
}

async function followUp(
  id: string,
  request: RevisionRequest,
  platform: Platform,
  key?: string,
): Promise<Run> {
  const named = isBatchId(id) ? undefined : await platform.store.open(id);
  if (!named || !isConversation(named)) return revise(await branchOf(id, platform), request, platform, key);
  const misplaced = (["update", "known_failures"] as const).find((option) => request[option]);
  if (misplaced) throw new FieldError(misplaced, `run ${id} has no branch, so leave this out.`);
  return nextTurn(named, request, platform, key);
}
