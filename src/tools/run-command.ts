import { z } from "zod";
import { commandSchema } from "../config/repository.js";
import { Denial } from "../safety/layer.js";
import { protectedFiles } from "../safety/protected-files.js";
import { validateChanges } from "../safety/validation.js";
import { describeExit } from "../workspace/command.js";
import { canWrite, defineTool, type Tool, type ToolContext, ToolError } from "./tool.js";

export const runCommand: Tool = defineTool({
  name: "run_command",
  description:
    "Runs a shell command (POSIX sh) at the repository's root, with no input, and stops everything it started " +
    "when it ends. It may have to wait for a person's approval, so prefer the other tools, and keep it simple.",
  input: z.strictObject({ command: commandSchema }),
  effect: "command",
  permitted: ({ permissions }) => permissions.shell_exec,
  subjects: ({ command }) => [command],

  async run({ command }, context, key) {
    const { run, checkout, signal } = context;
    // A command can have effects that no checkpoint undoes, so one that may have run is never run again.
    if (run.has(key)) {
      throw new ToolError(
        "The outcome of this command is unknown: Sixphase was interrupted while it ran. Its changes to the " +
          "repository were undone, but any other effects may have happened. Check before you repeat it.",
      );
    }
    const hide = (await checkout.allFiles()).filter(protectedFiles(run.spec.guardrails));
    await run.append({ key, iteration: run.progress.iteration, events: [] });

    const result = await checkout.run(command, { signal, hide });
    const text = [`The command ${describeExit(result)}.`, await keepChanges(context), result.output]
      .filter(Boolean)
      .join("\n");
    if (result.exitCode !== 0) throw new ToolError(text);
    return { text };
  },
});

/** Keeps the command's changes to files if they may be kept, and says which were not. */
async function keepChanges(context: ToolContext): Promise<string | undefined> {
  const { paths, repositories } = await context.checkout.changedPaths();
  if (paths.length > 0 && !canWrite(context.run.spec.workflow)) {
    return "This workflow cannot write, so its changes to files were discarded.";
  }
  await validateChanges(paths, context).catch((error) => {
    throw error instanceof Denial
      ? new Denial(error.layer, `${error.message} The command ran, and all its changes to files were undone.`)
      : error;
  });
  await context.checkout.keep(paths);
  return repositories.length > 0
    ? `Nested git repositories were discarded: ${repositories.join(", ")}`
    : undefined;
}
