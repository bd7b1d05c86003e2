import { messageOf } from "../errors.js";
import type { Ending } from "../loop/protocol.js";
import { reviewFlags } from "../proof/review-flags.js";
import type { Outcome } from "../runs/events.js";
import { ownerOf } from "../runs/owner.js";
import type { Result } from "../runs/plan.js";
import { unlessDamaged } from "../storage/damage.js";
import { makeCommit } from "../workspace/git/authorship.js";
import { moveBranch } from "../workspace/git/branch.js";
import { GitError } from "../workspace/git/git.js";
import { type History, WorkspaceError } from "../workspace/git/history.js";
import { addToBranch, describeRescue } from "./add-to-branch.js";
import { commitMessage, taskLine } from "./commit-message.js";
import { propose } from "./propose.js";
import type { Step } from "./step.js";
import type { Account } from "./summarise.js";

export type Publication = Pick<Outcome, "branch" | "commit" | "pull_request" | "changed_files" | "flags"> & {
  failure?: string;
};

type ToBranch = Extract<Result, { to: "branch" }>;

const NOTHING: Publication = {
  branch: null,
  changed_files: [],
  flags: { tests_changed: [], check_definitions_changed: [], dependencies_changed: [] },
};
const GIT_ATTEMPTS = 3;

/** Puts a run's change where it belongs. Each part can be repeated with no second effect. */
export async function publish(step: Step, ending: Ending, account: Account): Promise<Publication> {
  const { run, services, call } = step;
  const { result, onto } = run.plan;
  const untouched = onto
    ? { ...NOTHING, branch: onto.branch, pull_request: onto.pull_request?.url }
    : NOTHING;
  const hasPassed = ending.stop_reason === "answered" && run.progress.verification?.passed;
  if (run.progress.isUnchanged || result.to === "nowhere") return untouched;
  if (result.to === "branch" && result.onlyIfPassed && !hasPassed) return untouched;

  let published = untouched;
  const subject = account.subject ?? (await subjectOfJudged(step)) ?? taskLine(run);
  try {
    const history = await services.workspaces.history(ownerOf(run));
    published = {
      ...published,
      ...(await keepChange(step, history, result.to === "branch" || result.isFlagged)),
    };
    if (result.to === "record") return published;

    const message = commitMessage(run, ending, subject);
    const commit = await (onto
      ? addToBranch(step, history, onto, ending, message)
      : makeBranch(step, history, result, message));
    if (!commit) return published;
    published = { ...published, branch: result.name, commit };
  } catch (error) {
    if (!(error instanceof WorkspaceError || (error instanceof GitError && call.attempt + 1 >= GIT_ATTEMPTS)))
      throw error;
    const rescue = published === untouched ? "" : ` ${describeRescue(run)}`;
    return {
      ...published,
      failure: `The branch could not be ${onto ? "added to" : "made"}. ${messageOf(error)}${rescue}`,
    };
  }
  if (result.onRemote !== "pull_request" || ending.stop_reason === "cancelled") return published;
  const { url, failure } = await propose(step, {
    head: result.name,
    ending,
    subject,
    summary: account.summary,
    flags: published.flags,
  });
  return { ...published, pull_request: url ?? published.pull_request, failure };
}

/** A gate lands the work of a run that has had its say. */
async function subjectOfJudged({ run: { plan }, services: { store } }: Step): Promise<string | undefined> {
  return plan.judges && (await unlessDamaged(store.find(plan.judges)))?.progress.finished?.subject;
}

async function keepChange(
  { run, services }: Step,
  history: History,
  isFlagged: boolean,
): Promise<Pick<Publication, "changed_files" | "flags">> {
  const { profile, checkpoint } = run.progress;
  const [before, after] = [run.progress.start.tree, checkpoint.tree];
  const [changes, patch] = await Promise.all([history.changes(before, after), history.patch(before, after)]);
  await services.store.saveArtifact(run.id, "patch", patch);
  return {
    changed_files: changes.map(({ path }) => path),
    flags: isFlagged ? await reviewFlags(history, changes, { profile, before, after }) : NOTHING.flags,
  };
}

/** The run's files, as one commit on top of the one that it started at. Resolves to that, unless it has nowhere to go. */
async function makeBranch(
  step: Step,
  history: History,
  result: ToBranch,
  message: string,
): Promise<string | undefined> {
  const {
    spec: { source },
    progress,
  } = step.run;
  const isPushed = source.kind === "folder" || (source.remote?.publish && result.onRemote !== "nothing");
  if (!isPushed) {
    const text =
      "No branch was made, because publishing is off for this repository. The change is kept in the run's diff.";
    if (result.onRemote !== "nothing") step.emit({ type: "notice", text });
    return undefined;
  }
  const { tree, time: date } = progress.checkpoint;
  const commit = await makeCommit(
    history.git,
    { tree, parents: [source.commit], message, date },
    source.commits,
  );
  await moveBranch(history, source, result.name, commit);
  return commit;
}
