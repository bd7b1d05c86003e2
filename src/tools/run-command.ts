import { z } from "zod";
import { hasNetwork } from "../config/narrowing.js";
import { commandSchema } from "../config/repository.js";
import { Denial } from "../guards/denial.js";
import { protectedFiles } from "../guards/protected-files.js";
import { describeExit } from "../workspace/command.js";
import { allFiles, changedPaths, keepPaths } from "../workspace/command-changes.js";
import { readyForCommands } from "../workspace/ready.js";
import { UnusableChanges } from "../workspace/session/apply-changes.js";
import { validateChanges } from "./permitted-files.js";
import { canWrite, defineTool, type Tool, type ToolContext, ToolError } from "./tool.js";

const NO_GIT = "Git is not available to commands here, because the repository has protected files.";
const IGNORED_LISTED = 10;

export const runCommand: Tool = defineTool({
  name: "run_command",
  description:
    "Runs a shell command (POSIX sh) at the repository's root, with no input, and stops everything it started " +
    "when it ends. It may have to wait for a person's approval, so prefer the other tools, and keep it simple.",
  input: z.strictObject({ command: commandSchema }),
  effect: "command",
  permitted: ({ permissions }) => permissions.shell_exec !== false,
  subjects: ({ command }) => [command],

  async run({ command }, context, key) {
    const { run, checkout, signal } = context;
    // A command can have effects that no checkpoint undoes, so one that may have run is never run again.
    if (run.has(key)) {
      throw new ToolError(
        "The outcome of this command is unknown: Sixphase or its sandbox was interrupted while it ran. Its changes to the " +
          "repository were undone, but any other effects may have happened. Check before you repeat it.",
      );
    }
    await readyForCommands(context);
    const before = await allFiles(checkout);
    const hide = before.filter(protectedFiles(run.spec.guardrails));
    await run.append({ key, iteration: run.progress.iteration, events: [] });

    const network = hasNetwork(run.workflow);
    const result = await checkout.run(command, { signal, network, hide, wantsChanges: true }).catch(undone);
    const notes = [
      await keepChanges(context),
      await describeIgnored(before, context),
      hide.length > 0 && result.output.includes("not a git repository") && NO_GIT,
    ];
    const text = [`The command ${describeExit(result)}.`, ...notes, result.output].filter(Boolean).join("\n");
    if (result.exitCode !== 0) throw new ToolError(text);
    return { text };
  },
});

/** Keeps the command's changes to files if they may be kept, and says which were not. */
async function keepChanges(context: ToolContext): Promise<string | undefined> {
  const changed = await changedPaths(context.checkout);
  const { paths } = changed;
  const { repositories } = context.checkout.session?.listing ?? changed;
  if (paths.length > 0 && !canWrite(context.run.workflow)) {
    return "This workflow cannot write, so its changes to files were discarded.";
  }
  await validateChanges(paths, context).catch(undone);
  await keepPaths(context.checkout, paths);
  return repositories.length > 0
    ? `Nested git repositories were discarded: ${repositories.join(", ")}`
    : undefined;
}

function undone(error: unknown): never {
  if (!(error instanceof Denial || error instanceof UnusableChanges)) throw error;
  throw new Denial(
    "validation",
    `${error.message} The command ran, and all its changes to files were undone.`,
  );
}

/** The checks see an ignored file and the branch lacks it, so a source file that lands there must not go unnoticed. */
async function describeIgnored(
  before: readonly string[],
  { checkout }: ToolContext,
): Promise<string | undefined> {
  const known = new Set(before);
  const added = (await checkout.ignoredFiles()).filter((path) => !known.has(path));
  if (added.length === 0) return undefined;
  const more = added.length > IGNORED_LISTED ? ", …" : "";
  return `Git ignores these new paths, so they will not be on the branch: ${added.slice(0, IGNORED_LISTED).join(", ")}${more}`;
}
