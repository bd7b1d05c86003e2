import { hasNetwork } from "../config/narrowing.js";
import type { Workflow } from "../config/workflows.js";
import { Shell } from "../environments/context.js";
import type { SetupFailure } from "../environments/ready.js";
import type { CheckResult } from "../runs/events.js";
import { describeExit } from "../system/run-program.js";
import type { ShellResult } from "../workspace/commands/shell-command.js";
import { quote } from "../workspace/toolchains/shell.js";

export interface Check {
  command: string;
  /** What it must print, besides exiting with 0. */
  prints?: string;
  variables?: Record<string, string>;
}

export interface CheckRun {
  passed: boolean;
  results: CheckResult[];
  /** A line for each check, then its output. Failures come last, where a cut keeps them. */
  report: string;
  /** The part of it about those that failed. */
  failures: string;
}

interface CheckOptions {
  /** Whose grant of the network holds. Default: the pinned workflow's. */
  workflow?: Workflow;
  /** Called while a check's changes are still there. */
  afterEach?(): Promise<void>;
}

/** Runs every check, in order, so that one report shows all that is wrong. A failed setup is a failed check. */
export async function runChecks(
  shell: Shell | SetupFailure,
  checks: readonly (Check | string)[],
  { workflow, afterEach }: CheckOptions = {},
): Promise<CheckRun> {
  if (!(shell instanceof Shell)) {
    const { command, exitCode, report } = shell;
    return {
      passed: false,
      results: [{ command, passed: false, exit_code: exitCode }],
      report,
      failures: report,
    };
  }
  const { run, checkout } = shell.context;
  const network = hasNetwork(workflow ?? run.spec.workflow);
  const results: CheckResult[] = [];
  const passes: string[] = [];
  const failures: string[] = [];
  for (const check of checks.map((one): Check => (typeof one === "string" ? { command: one } : one))) {
    // A formatter or generator among the checks must not do the work that a later one then passes.
    await checkout.undoEdits();
    const result = await shell.run(check.command, { purpose: "check", network, passed: check.variables });
    await afterEach?.();
    const fault = faultIn(result, check);
    const command = titleOf(check);
    results.push({ command, passed: !fault, exit_code: result.exitCode });
    const heading = fault ? `FAILED: ${command} ${fault}` : `PASSED: ${command}`;
    (fault ? failures : passes).push(`${heading}\n${result.output}`.trimEnd());
  }
  const tally = checks.length > 1 ? [`${passes.length} of ${checks.length} checks passed.`] : [];
  return {
    passed: failures.length === 0,
    results,
    report: [...tally, ...passes, ...failures].join("\n\n"),
    failures: failures.join("\n\n"),
  };
}

function faultIn(result: ShellResult, { prints = "" }: Check): string | undefined {
  if (result.exitCode !== 0) return describeExit(result);
  return result.output.includes(prints) ? undefined : `did not print "${prints}"`;
}

/** What a person would type to repeat it. */
function titleOf({ command, variables = {} }: Check): string {
  return [
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}`),
    command,
  ].join("; ");
}
