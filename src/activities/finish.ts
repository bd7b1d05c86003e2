import { messageOf } from "../errors.js";
import type { Ending, Outcome } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import { GitError } from "../workspace/git.js";
import { WorkspaceError } from "../workspace/history.js";
import { publishBranch } from "../workspace/publish.js";
import { reviewFlags } from "../workspace/review-flags.js";
import { announce } from "./announce.js";
import { type Activity, done, type Step } from "./step.js";
import { summarise } from "./summarise.js";

type Delivery = Pick<Outcome, "branch" | "changed_files" | "flags"> & { failure?: string };

const NOTHING: Delivery = {
  branch: null,
  changed_files: [],
  flags: { tests_changed: [], check_definitions_changed: [] },
};
const DELIVERY_ATTEMPTS = 3;

/** Ends the run, however it got here: the summary, the branch, the record, and clearing up. */
export const finish: Activity<"finish"> = async (step, { ending, messageIds }) => {
  const { run } = step;
  const { store, workspaces } = step.services;

  if (!run.progress.finished) {
    const reasoning_summary = await step.once("summary", () => summarise(step, ending));
    const { failure, ...delivery } = await deliverBranch(step, ending);
    const { stop_reason, error = null } = failure
      ? { stop_reason: "workspace_error" as const, error: failure }
      : ending;
    const undelivered = await Promise.all(
      messageIds.slice(run.progress.messages).map((id) => store.message(run.id, id)),
    );
    step.emit({
      type: "finished",
      status: stop_reason === "answered" ? "completed" : stop_reason === "cancelled" ? "cancelled" : "failed",
      stop_reason,
      error,
      answer: run.progress.answer,
      reasoning_summary,
      verified: verdictOn(run),
      ...delivery,
      unread_messages: [...run.progress.unseenMessages, ...undelivered],
      cost_usd: run.progress.cost,
    });
    await step.save();
  }
  await store.saveRecord(run);
  await workspaces.remove(run.id);
  const failure = await announce(run, "run.finished", "finished", step.services.settings.webhookSecret);
  // No event can follow `finished`.
  if (failure) console.warn(`The webhook for the end of run ${run.id} was not delivered: ${failure}.`);
  return done(null);
};

/** True only if Sixphase's own run of the checks passed on the very files that the run ends with. */
function verdictOn({ spec, progress }: Run): boolean | null {
  const { tree } = progress.checkpoint;
  const verification = progress.verifications.findLast((candidate) => candidate.tree === tree);
  if (verification) return verification.passed;
  return spec.profile.checks.length === 0 || tree === spec.source.tree ? null : false;
}

async function deliverBranch({ run, services, call }: Step, ending: Ending): Promise<Delivery> {
  const from = run.spec.source.tree;
  const to = run.progress.checkpoint.tree;
  if (from === to) return NOTHING;

  let delivery = NOTHING;
  try {
    await services.workspaces.takeOver(run.id);
    const history = await services.workspaces.history(run);
    const [changes, patch] = await Promise.all([history.changes(from, to), history.patch(from, to)]);
    await services.store.attach(run.id, "patch", patch);
    const flags = await reviewFlags(run, history, changes);
    delivery = { branch: null, changed_files: changes.map(({ path }) => path), flags };
    const outcome = `${ending.stop_reason}, ${verdictOn(run) ? "verified" : "not verified"}`;
    return { ...delivery, branch: await publishBranch(run, history, outcome) };
  } catch (error) {
    const isFinal =
      error instanceof WorkspaceError || (error instanceof GitError && call.attempt + 1 >= DELIVERY_ATTEMPTS);
    if (!isFinal) throw error;
    const rescue = delivery === NOTHING ? "" : ` The change is kept: get it with "sixphase diff ${run.id}".`;
    return { ...delivery, failure: `The branch could not be made. ${messageOf(error)}${rescue}` };
  }
}
