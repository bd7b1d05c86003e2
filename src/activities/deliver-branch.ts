import { asText } from "../delivery/markdown.js";
import { proposeChange } from "../delivery/propose.js";
import { messageOf } from "../errors.js";
import { FEATURES_BRANCH } from "../features/batch.js";
import type { Ending, Outcome } from "../runs/events.js";
import { firstLine } from "../runs/markup.js";
import type { Run } from "../runs/run.js";
import { GitError } from "../workspace/git.js";
import { WorkspaceError } from "../workspace/history.js";
import { publishBranch } from "../workspace/publish.js";
import { reviewFlags } from "../workspace/review-flags.js";
import type { Step } from "./step.js";

export type Delivery = Pick<Outcome, "branch" | "commit" | "pull_request" | "changed_files" | "flags"> & {
  failure?: string;
};

const NOTHING: Delivery = {
  branch: null,
  changed_files: [],
  flags: { tests_changed: [], check_definitions_changed: [], dependencies_changed: [] },
};
const GIT_ATTEMPTS = 3;

/** Puts a run's change where it belongs. Each part can be repeated with no second effect. */
export async function deliverBranch(step: Step, ending: Ending, summary: string): Promise<Delivery> {
  const { run, services, call } = step;
  const { source, seed, gate, batch } = run.spec;
  const { tree } = run.progress.checkpoint;
  // A run that starts from another's change only judges it. Of those, only a gate that passed delivers.
  if (tree === source.tree || (seed && !(gate && ending.stop_reason === "answered" && run.progress.verified)))
    return NOTHING;

  let delivery = NOTHING;
  try {
    const history = await services.workspaces.history(run);
    const [changes, patch] = await Promise.all([
      history.changes(source.tree, tree),
      history.patch(source.tree, tree),
    ]);
    await services.store.attach(run.id, "patch", patch);
    delivery = {
      branch: null,
      changed_files: changes.map(({ path }) => path),
      // A grader's tests are the suite's, which no agent put there.
      flags: run.spec.grades ? NOTHING.flags : await reviewFlags(run, history, changes),
    };

    // A delegated run's change goes to its parent, and a trial's goes nowhere.
    if (run.spec.parent_id || run.spec.trial) return delivery;

    const branch = gate ? FEATURES_BRANCH : `sixphase/${run.id}`;
    // An attempt at a feature reaches a remote only through its gate.
    const isPushed = source.kind === "folder" || (source.remote?.publish && (gate || !batch));
    const outcome = `${ending.stop_reason}, ${run.progress.verified ? "verified" : "not verified"}`;
    delivery = {
      ...delivery,
      branch,
      commit: isPushed ? await publishBranch(run, history, branch, outcome) : undefined,
    };
  } catch (error) {
    if (!(error instanceof WorkspaceError || (error instanceof GitError && call.attempt + 1 >= GIT_ATTEMPTS)))
      throw error;
    const rescue = delivery === NOTHING ? "" : ` The change is kept: get it with "sixphase diff ${run.id}".`;
    return { ...delivery, failure: `The branch could not be made. ${messageOf(error)}${rescue}` };
  }
  if (batch || !delivery.branch || ending.stop_reason === "cancelled") return delivery;

  const draft = ending.stop_reason !== "answered";
  const proposal = {
    head: delivery.branch,
    title: firstLine(run.spec.task, 72),
    body: describe(run, ending, summary, delivery),
    draft,
  };
  const { url, notice } = await proposeChange(source, proposal, services.settings.env, call.attempt);
  if (notice) step.emit({ type: "notice", text: notice });
  return { ...delivery, pull_request: url };
}

function describe({ id, progress }: Run, ending: Ending, summary: string, { flags }: Delivery): string {
  const section = (heading: string, text: string | null): string[] =>
    text ? [`### ${heading}`, asText(text)] : [];
  const cost = progress.cost === null ? "unknown" : `$${progress.cost.toFixed(2)}`;
  return [
    `**${progress.verified ? "Verified" : "Not verified"}.** Sixphase run ${id} ended as \`${ending.stop_reason}\`. Cost: ${cost}.`,
    ...section(
      progress.verified ? "Checks that passed" : "Checks that have not passed",
      progress.profile.checks.join("\n"),
    ),
    ...section(
      "Changed tests and check definitions",
      [...flags.tests_changed, ...flags.check_definitions_changed].join("\n"),
    ),
    ...section("Changed dependencies", flags.dependencies_changed?.join("\n") ?? null),
    ...section("Summary", summary),
    ...section("Answer", progress.answer),
  ].join("\n\n");
}
