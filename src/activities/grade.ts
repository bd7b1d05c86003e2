import picomatch from "picomatch";
import { modeOf } from "../config/suite.js";
import type { PinnedTask } from "../evidence/evaluation/store.js";
import { clip } from "../runs/markup.js";
import type { Run } from "../runs/run.js";
import { runChecks } from "../workspace/checks.js";
import { DraftTree } from "../workspace/draft-tree.js";
import { type History, WorkspaceError } from "../workspace/history.js";
import { openToVerify } from "./prepare.js";
import { type Activity, done, type Step, stop } from "./step.js";

/** Runs a task's hidden checks on another run's final files, in a checkout that its agent never had. */
export const grade: Activity<"grade"> = async (step) => {
  const { run, services } = step;
  const { grades, source } = run.spec;
  if (!grades || !source.snapshot) throw new Error(`Run ${run.id} has nothing to grade.`);
  const task = await services.evaluations.task(source.snapshot.evaluation, source.snapshot.index);
  await services.workspaces.takeOver(run.id);
  const history = await services.workspaces.history(run, step.signal);
  const hidden = await withHiddenFiles(history, source.tree, task);

  if (task.control && !(await passesControl(step, history, hidden, task.control))) return done(null);
  await step.once("change", async () => {
    const graded = await services.store.open(grades.run_id);
    await moveTo(step, history, await withChange(step, history, hidden, graded, task));
  });

  const shell = await openToVerify(step);
  const failures: string[] = [];
  for (const { command, prints } of task.hidden_checks ?? []) {
    const { results, report } = await runChecks(shell, [command]);
    const [{ passed: exitedWell = false, exit_code = null } = {}] = results;
    const output = report.slice(report.indexOf(command) + command.length);
    const passed = exitedWell && (!prints || output.includes(prints));
    step.emit({ type: "check", by: "sixphase", command, passed, exit_code });
    if (!passed) failures.push(exitedWell ? `FAILED: ${command} did not print "${prints}"${output}` : report);
  }
  const passed = failures.length === 0;
  const output = passed ? undefined : clip(services.secrets.redact(failures.join("\n\n")), 8000);
  step.emit({ type: "verification", passed, tree: run.progress.checkpoint.tree, output });
  return passed ? done(null) : stop("checks_failed", "The hidden checks failed.");
};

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
  { may_change = [], hidden_files = {} }: PinnedTask,
): Promise<string> {
  const { finished, checkpoint } = graded.progress;
  const mayChange = picomatch(may_change, { dot: true });
  const { tests_changed = [], check_definitions_changed = [] } = finished?.flags ?? {};
  const undone = [...new Set([...tests_changed, ...check_definitions_changed])].filter(
    (path) => !mayChange(path),
  );
  if (undone.length > 0)
    step.emit({
      type: "notice",
      text: `Graded without the agent's changes to ${clip(undone.join(", "), 400)}.`,
    });

  await history.receive(graded);
  const patched = (await history.changes(graded.spec.source.tree, hidden)).map(({ path }) => path);
  const draft = await DraftTree.from(history, checkpoint.tree);
  await draft.take(hidden, [...undone, ...patched, ...Object.keys(hidden_files)]);
  return draft.write();
}

/** Where tests that should pass anyway do not, a failure would say nothing about the agent. */
function passesControl(step: Step, history: History, hidden: string, command: string): Promise<boolean> {
  return step.once("control", async () => {
    await step.once("hidden", () => moveTo(step, history, hidden));
    const { results, report } = await runChecks(await openToVerify(step), [command]);
    for (const result of results) step.emit({ type: "check", by: "sixphase", ...result });
    if (results.every(({ passed }) => passed)) return true;
    step.emit({ type: "notice", text: clip(step.services.secrets.redact(report), 4000) });
    step.emit({ type: "notice", text: "Tests that should pass without any change fail on this machine." });
    return false;
  });
}

async function moveTo(step: Step, history: History, tree: string): Promise<void> {
  const { checkpoint } = step.run.progress;
  if (tree !== checkpoint.tree) step.emit({ type: "checkpoint", ...(await history.save(tree, checkpoint)) });
}
