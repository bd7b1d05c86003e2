import picomatch from "picomatch";
import { openCheckout } from "../../activities/checkout.js";
import { done, type Step } from "../../activities/step.js";
import { concludeCheck } from "../../activities/verify.js";
import type { StepOutcome } from "../../loop/protocol.js";
import { checkTree } from "../../proof/check-tree.js";
import { reviewFlags } from "../../proof/review-flags.js";
import type { Run } from "../../runs/run.js";
import { clip } from "../../text.js";
import { DraftTree } from "../../workspace/git/draft-tree.js";
import { type History, WorkspaceError } from "../../workspace/git/history.js";
import type { EvaluationStore, PinnedTask } from "./store.js";
import { modeOf } from "./suite.js";

/** Runs a task's hidden checks on another run's final files, in a checkout that its agent never had. */
export async function grade(step: Step, evaluations: EvaluationStore): Promise<StepOutcome<null>> {
  const { run, services } = step;
  const { role, source } = run.spec;
  if (role.kind !== "check" || role.by.kind !== "grader")
    throw new Error(`Run ${run.id} has nothing to grade.`);
  const stored = await evaluations.task(role.by.task.evaluation.id, role.by.task.index);
  const task =
    stored.expected === undefined ? stored : withAnswer(stored, await services.store.open(role.of));
  const history = await step.history();
  const hidden = await withHiddenFiles(history, source.tree, task);

  if (task.control && !(await passesControl(step, history, hidden, task.control))) return done(null);
  await step.once("change", async () => {
    const graded = await services.store.open(role.of);
    await moveTo(step, history, await withChange(step, history, hidden, graded, task));
  });

  const { passed, failures } = await checkTree(await openCheckout(step), {
    checks: task.hidden_checks ?? [],
  });
  return concludeCheck(step, passed ? undefined : failures, "The hidden checks failed.");
}

/** As hidden files, which no file of the agent's can stand in for. */
function withAnswer(task: PinnedTask, { progress: { finished } }: Run): PinnedTask {
  const answer = {
    ".sixphase-answer.txt": finished?.answer ?? "",
    ".sixphase-output.json": JSON.stringify(finished?.output ?? null),
  };
  return { ...task, hidden_files: { ...task.hidden_files, ...answer } };
}

async function withHiddenFiles(history: History, tree: string, task: PinnedTask): Promise<string> {
  const draft = await DraftTree.from(history, tree);
  const patch = task.hidden_patch && Buffer.from(task.hidden_patch.replace(/\n?$/, "\n"));
  if (patch && !(await draft.merge(patch).catch(() => false)))
    throw new WorkspaceError(`The hidden patch of ${task.id} does not apply to the task's files.`);
  for (const [path, content] of Object.entries(task.hidden_files ?? {}))
    await draft.replace(path, Buffer.from(content), modeOf(content));
  return draft.write();
}

/** The agent's files, with the hidden ones over them, and its changes to tests and check definitions undone. */
async function withChange(
  step: Step,
  history: History,
  hidden: string,
  graded: Run,
  { may_change = [], hidden_files = {}, hidden_checks = [] }: PinnedTask,
): Promise<string> {
  const { checkpoint, commits } = graded.progress;
  const { profile, source } = graded.spec;
  await history.receive(graded.id, commits);
  const checks = [
    ...profile.checks,
    ...hidden_checks.map((check) => (typeof check === "string" ? check : check.command)),
  ];
  const { tests_changed, check_definitions_changed } = await reviewFlags(
    history,
    await history.changes(source.tree, checkpoint.tree),
    { profile: { ...profile, checks }, before: source.tree, after: checkpoint.tree },
  );
  const mayChange = picomatch(may_change, { dot: true });
  const undone = [...new Set([...tests_changed, ...check_definitions_changed])].filter(
    (path) => !mayChange(path),
  );
  if (undone.length > 0)
    step.emit({
      type: "notice",
      text: `Graded without the agent's changes to ${clip(undone.join(", "), 400)}.`,
    });

  const patched = (await history.changes(source.tree, hidden)).map(({ path }) => path);
  const draft = await DraftTree.from(history, checkpoint.tree);
  await draft.take(hidden, [...undone, ...patched, ...Object.keys(hidden_files)]);
  return draft.write();
}

/** Where tests that should pass anyway do not, a failure would say nothing about the agent. */
function passesControl(step: Step, history: History, hidden: string, command: string): Promise<boolean> {
  return step.once("control", async () => {
    await step.once("hidden", () => moveTo(step, history, hidden));
    const { passed, report } = await checkTree(await openCheckout(step), { checks: [command] });
    if (passed) return true;
    step.emit({ type: "notice", text: clip(step.services.secrets.redact(report), 4000) });
    step.emit({ type: "notice", text: "Tests that should pass without any change fail on this machine." });
    return false;
  });
}

async function moveTo(step: Step, history: History, tree: string): Promise<void> {
  const { checkpoint } = step.run.progress;
  if (tree !== checkpoint.tree) step.emit({ type: "checkpoint", ...(await history.save(tree, checkpoint)) });
}
