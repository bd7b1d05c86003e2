import { z } from "zod";
import { canWrite } from "../config/narrowing.js";
import { readyForChecks } from "../environments/ready.js";
import { dropUnworkable } from "../proof/check-tree.js";
import { runChecks } from "../proof/checks.js";
import { hasRepository } from "../runs/no-repository.js";
import { splitArguments, withArguments } from "./arguments.js";
import { someOf } from "./keep-changes.js";
import { defineTool, ToolError } from "./tool.js";

export default defineTool({
  name: "run_test_suite",
  description:
    "Runs the repository's checks: all of them, or one with extra arguments. " +
    "Any change that they make to the repository's files is discarded.",
  input: z.strictObject({
    command: z
      .string()
      .trim()
      .max(8000)
      .optional()
      .describe(
        "One of the checks, optionally followed by arguments. They can be quoted. No other shell syntax.",
      ),
  }),
  reference: {
    needs: "`permissions.fs_write`, and a repository or checks",
    matches: "The command, or else each check",
    notes: "The result names the changes that it discards.",
  },
  traits: { scheduling: "alone", runsCode: true },
  permitted: canWrite,
  isOfUse: (place) => hasRepository(place) || place.profile.checks.length > 0,
  subjects: ({ command }, { profile }) => (command ? readingsOf(command) : [...profile.checks]),

  async run({ command }, context) {
    const { run, checkout, emit } = context;
    const { checks } = run.progress.profile;
    if (checks.length === 0)
      throw new ToolError(
        "This repository has no checks for this run. If it has a test script, use run_script.",
      );
    const commands = command ? [asCheck(command, checks)] : checks;

    const findRewritten = async (): Promise<string[]> => (await checkout.commandChanges()).paths;
    const options = { workflow: run.workflow, findRewritten };
    const checked = await runChecks(await readyForChecks(context), commands, options);
    await dropUnworkable(context, checked);
    const { results, outcomes, report } = checked;
    const dropped = new Set(outcomes.flatMap(({ rewritten }) => rewritten));
    const broken = results.find((result) => !result.passed && run.progress.lastChecks.get(result.command));
    for (const result of results) emit({ type: "check", by: "agent", ...result });
    const note = `\n\nThe checks changed these files, and that was discarded: ${someOf([...dropped])}. To keep such changes, use run_script.`;
    return {
      text: report + (dropped.size > 0 ? note : ""),
      surprise: broken && `"${broken.command}" used to pass`,
    };
  },
});

function asCheck(command: string, checks: readonly string[]): string {
  const [check] = checks
    .filter((candidate) => `${command} `.startsWith(`${candidate} `))
    .sort((a, b) => b.length - a.length);
  if (check) return withArguments(check, splitArguments(command.slice(check.length)));
  throw new ToolError(
    `The command must be one of these, followed only by arguments with no shell syntax:\n${checks.join("\n")}`,
  );
}

/** A rule holds however the arguments are quoted. */
function readingsOf(command: string): string[] {
  return [command, command.replace(/['"\\]/g, "")].map((text) => text.replace(/[ \t]+/g, " "));
}
