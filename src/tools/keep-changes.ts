import { dirname } from "node:path";
import { canWrite, hasNetwork } from "../config/narrowing.js";
import type { Shell } from "../environments/context.js";
import { readOf, writeOf } from "../safety/guards/call.js";
import { Denial } from "../safety/guards/denial.js";
import { isWithheld } from "../safety/guards/readable.js";
import { validateChanges } from "../safety/validation.js";
import { describeExit } from "../system/run-program.js";
import { allFiles, changedPaths, keepPaths } from "../workspace/commands/command-changes.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import { UnusableChanges } from "../workspace/session/apply-changes.js";
import { permit } from "./dispatch.js";
import { type CallHandle, type ToolContext, ToolError, type ToolOutput } from "./tool.js";

// What the tools that run something and keep its changes have in common.

/** How a command went, and which of its changes are to be kept. */
export interface CommandOutcome {
  text: string;
  failed: boolean;
  paths: string[];
}

/** An outcome that waits for a person, with its changes stored apart from the run's checkpoints. */
type Held = CommandOutcome & { checkpoint: Checkpoint };

const PATHS_LISTED = 10;
export const OUTCOME_UNKNOWN =
  "The outcome of this command is unknown: Sixphase or its sandbox was interrupted while it ran. Its changes to the " +
  "repository were undone, but any other effects may have happened. Check before you repeat it.";
const NO_HISTORY =
  "Git is not available for the history or for protected files here: it has one commit of the other files.";

/** Does the work, and keeps its changes if a write to each path would be allowed. A question does not repeat the work. */
export async function keepingChanges(
  call: CallHandle,
  context: ToolContext,
  work: () => Promise<CommandOutcome>,
): Promise<ToolOutput> {
  const { run, checkout } = context;
  const held = call.held as Held | undefined;
  const outcome = held ?? (await work().catch(undone));
  const { text, failed, paths } = outcome;
  if (!held) await validateChanges(paths, context).catch(undone);

  // A command can change a withheld file only by moving a folder above it.
  const calls = [...paths.map(writeOf), ...paths.filter((path) => isWithheld(run.spec, path)).map(readOf)];
  await permit(calls, `${call.key}.changes`, call.tool, context).catch(async (error) => {
    if (held || error instanceof Denial) undone(error);
    await keepPaths(checkout, paths);
    const checkpoint = await checkout.history.save(await checkout.stagedTree(), run.progress.checkpoint);
    const result: Held = { ...outcome, text: context.secrets.redact(text), checkpoint };
    await call.hold(result);
    throw error;
  });
  if (held) {
    await checkout.history.receive(run.id, [held.checkpoint.commit]);
    await checkout.revertTo(held.checkpoint);
  } else await keepPaths(checkout, paths);

  if (failed) throw new ToolError(text);
  return { text };
}

/** Runs a command of the agent's choice. `begin` is called once only the command itself is left. */
export async function runInCheckout(
  command: string,
  { ready, begin }: { ready(context: ToolContext): Promise<Shell>; begin?(): Promise<void> },
  context: ToolContext,
): Promise<CommandOutcome & { output: string }> {
  const { run, checkout } = context;
  const shell = await ready(context);
  const before = await allFiles(checkout);
  const hide = await withheldFiles(before, context);
  await begin?.();

  const result = await shell.run(command, { purpose: "edit", network: hasNetwork(run.workflow), hide });
  const { repositories, paths } = await checkout.commandChanges();
  const isKept = canWrite(run.workflow);
  const known = new Set(before);
  const ignored = (await checkout.ignoredFiles()).filter((path) => !known.has(path));
  const failed = result.exitCode !== 0;
  const isHiding = failed && hide.length > 0;
  const mentioned = isHiding ? hide.filter((path) => result.output.includes(path)) : [];
  const notes = [
    `The command ${describeExit(result)}.`,
    !isKept && paths.length > 0 && "This workflow cannot write, so its changes to files were discarded.",
    repositories.length > 0 && `Nested git repositories were discarded: ${repositories.join(", ")}`,
    // The checks see an ignored file and the branch lacks it, so a source file that lands there must not go unnoticed.
    ignored.length > 0 &&
      `Git ignores these new paths, so they will not be on the branch: ${someOf(ignored)}`,
    isHiding && /\bgit\b|fatal: /.test(command + result.output) && NO_HISTORY,
    mentioned.length > 0 && `These are withheld, and cannot be opened here: ${someOf(mentioned)}`,
  ];
  return {
    text: notes.filter(Boolean).join("\n"),
    output: result.output,
    failed,
    paths: isKept ? (await changedPaths(checkout)).paths : [],
  };
}

/** Those of the starting commit count even once they are gone, since git's history has them. */
export async function withheldFiles(present: readonly string[], context: ToolContext): Promise<string[]> {
  return withheldAmong([...new Set([...present, ...(await context.checkout.startingFiles())])], context);
}

/** A folder stands for all that is in it, since a sandbox can cover only so many paths. */
function withheldAmong(paths: readonly string[], { run }: ToolContext): string[] {
  const outermost = (path: string): string =>
    dirname(path) !== "." && isWithheld(run.spec, dirname(path)) ? outermost(dirname(path)) : path;
  return [...new Set(paths.filter((path) => isWithheld(run.spec, path)).map(outermost))];
}

export function someOf(paths: readonly string[]): string {
  const more = paths.length > PATHS_LISTED ? `, and ${paths.length - PATHS_LISTED} more` : "";
  return paths.slice(0, PATHS_LISTED).join(", ") + more;
}

function undone(error: unknown): never {
  if (!(error instanceof Denial || error instanceof UnusableChanges)) throw error;
  const layer = error instanceof Denial ? error.layer : "validation";
  throw new Denial(layer, `${error.message} The command ran, and all its changes to files were undone.`);
}
