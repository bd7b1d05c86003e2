import { hasNetwork } from "../config/narrowing.js";
import type { Workflow } from "../config/workflows.js";
import type { CheckResult } from "../runs/events.js";
import { describeExit } from "./command.js";
import { Shell } from "./environments/context.js";
import type { SetupFailure } from "./environments/ready.js";

export interface CheckRun {
  results: CheckResult[];
  /** A line for each check, then its output. Failures come last, where a cut keeps them. */
  report: string;
}

interface CheckOptions {
  /** Whose grant of the network holds. Default: the pinned workflow's. */
  workflow?: Workflow;
  /** Called while a check's changes are still there. */
  afterEach?(): Promise<void>;
}

/** Runs every command, in order, so that one report shows all that is wrong. A failed setup is a failed check. */
export async function runChecks(
  shell: Shell | SetupFailure,
  commands: readonly string[],
  { workflow, afterEach }: CheckOptions = {},
): Promise<CheckRun> {
  if (!(shell instanceof Shell)) {
    return {
      results: [{ command: shell.command, passed: false, exit_code: shell.exitCode }],
      report: shell.report,
    };
  }
  const { run, checkout } = shell.context;
  const network = hasNetwork(workflow ?? run.spec.workflow);
  const results: CheckResult[] = [];
  const passes: string[] = [];
  const failures: string[] = [];
  for (const command of commands) {
    // A formatter or generator among the checks must not do the work that a later one then passes.
    await checkout.undoEdits();
    const result = await shell.run(command, { purpose: "check", network });
    await afterEach?.();
    const passed = result.exitCode === 0;
    results.push({ command, passed, exit_code: result.exitCode });
    const heading = passed ? `PASSED: ${command}` : `FAILED: ${command} ${describeExit(result)}`;
    (passed ? passes : failures).push(`${heading}\n${result.output}`.trimEnd());
  }
  const tally = commands.length > 1 ? [`${passes.length} of ${commands.length} checks passed.`] : [];
  return { results, report: [...tally, ...passes, ...failures].join("\n\n") };
}
