import { z } from "zod";
import { canWrite, hasNetwork } from "../config/narrowing.js";
import { suggest } from "../config/problems.js";
import { readyForScripts } from "../environments/ready.js";
import { hasRepository } from "../runs/no-repository.js";
import { commandOf } from "../safety/guards/call.js";
import { scriptsOf } from "../workspace/recipes/profile.js";
import { withArguments } from "./arguments.js";
import { keepingChanges, OUTCOME_UNKNOWN, runInCheckout, someOf } from "./keep-changes.js";
import { defineTool, type ToolContext, ToolError } from "./tool.js";

const inputSchema = z.strictObject({
  name: z.string().min(1).max(300),
  args: z
    .array(
      z
        .string()
        .max(4000)
        .regex(/^[^\0]*$/, "cannot hold a NUL character."),
    )
    .max(200)
    .optional()
    .describe("Each is passed on as one argument, as it is. No shell syntax."),
});

export default defineTool({
  name: "run_script",
  description:
    "Runs one of the repository's scripts by name, and keeps its changes to files. Use it for a formatter, a " +
    "generator, a build or a snapshot update. The script must end by itself, and cannot download anything.",
  input: inputSchema,
  reference: {
    needs: "`permissions.fs_write`, and a repository",
    matches: "The name, alone and with its arguments",
    notes:
      "The script runs in the sandbox, and its changes are kept even if it fails. Rules and hooks for `run_command` hold for the command that it starts.",
    input: { name: "The name of a script that was detected, or that `sixphase.yaml` has." },
  },
  traits: { scheduling: "alone", mutating: true, runsCode: true, atMostOnce: OUTCOME_UNKNOWN },
  permitted: canWrite,
  isOfUse: hasRepository,
  subjects: ({ name, args = [] }) => [name, [name, ...args].join(" ")],
  implies: async (input, context) => [commandOf(await commandFor(input, context))],

  run: (input, context, call) =>
    keepingChanges(call, context, async () => {
      const isRepeatable = !hasNetwork(context.run.workflow) && (await context.isConfined());
      const command = await commandFor(input, context);
      const { output, ...outcome } = await runInCheckout(
        command,
        { begin: isRepeatable ? undefined : call.begin, ready: readyForScripts },
        context,
      );
      const changes =
        outcome.paths.length > 0 ? `It changed: ${someOf(outcome.paths)}` : "It changed no files.";
      return { ...outcome, text: [outcome.text, changes, output].join("\n").trimEnd() };
    }),
});

/** Detected scripts are those of the files as they are now, so that a new project has some. */
async function commandFor(
  { name, args = [] }: z.infer<typeof inputSchema>,
  { run, checkout }: ToolContext,
): Promise<string> {
  const { profile, checkpoint } = run.progress;
  const scripts = scriptsOf(profile, (await checkout.recipe(profile, checkpoint.tree)).projects);
  const script = scripts.get(name);
  if (script) return withArguments(script, args);
  throw new ToolError(
    scripts.size > 0
      ? `There is no script "${name}". ${suggest(name, [...scripts.keys()])}`
      : "This repository has no scripts.",
  );
}
