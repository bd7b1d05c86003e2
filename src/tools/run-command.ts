import { z } from "zod";
import { commandSchema } from "../config/repository.js";
import { readyForCommands } from "../environments/ready.js";
import { keepingChanges, OUTCOME_UNKNOWN, runInCheckout } from "./keep-changes.js";
import { defineTool } from "./tool.js";

export default defineTool({
  name: "run_command",
  description:
    "Runs a shell command (POSIX sh) at the repository's root, with no input, and stops everything it started " +
    "when it ends. Its changes to files are kept. Git works, but its commits and branches are not delivered.",
  describe: ({ permissions }) =>
    permissions.shell_exec === "sandbox"
      ? "It cannot install packages: use update_dependencies for that."
      : "It may have to wait for a person's approval, so prefer the other tools, and keep it simple.",
  input: z.strictObject({ command: commandSchema }),
  reference: {
    needs: "`permissions.shell_exec`",
    matches: "Each command in the line",
    notes:
      "It asks unless a rule allows it, or `shell_exec` is `sandbox`. It can run for `command_timeout_seconds`, and 1 MiB of its output is kept. A call that a crash cut off is not repeated.",
    input: { command: "The command line." },
  },
  traits: {
    scheduling: "alone",
    mutating: true,
    runsCode: true,
    needsRule: "shell",
    atMostOnce: OUTCOME_UNKNOWN,
  },
  permitted: ({ permissions }) => permissions.shell_exec !== false,
  subjects: ({ command }) => [command],

  run: ({ command }, context, call) =>
    keepingChanges(call, context, async () => {
      const { output, ...outcome } = await runInCheckout(
        command,
        { begin: call.begin, ready: readyForCommands },
        context,
      );
      return { ...outcome, text: `${outcome.text}\n${output}`.trimEnd() };
    }),
});
