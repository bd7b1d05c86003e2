import { clip } from "../../runs/markup.js";
import { type CheckRun, runChecks } from "../checks.js";
import type { CommandContext, Shell } from "./context.js";
import { fallBack } from "./fallback.js";
import { originOf, originRecipe } from "./origin.js";
import { readyToVerify, type SetupFailure } from "./ready.js";
import { nameOf } from "./recipe.js";
import { blamesMachine } from "./symptoms.js";

/** Runs all the checks that can work on this machine, for a verdict on the latest checkpoint. */
export async function checkTree(
  context: CommandContext,
): Promise<CheckRun & { shell: Shell | SetupFailure }> {
  const shell = await readyToVerify(context);
  const checked = await runChecks(shell, context.run.progress.profile.checks);
  return (await dropUnworkable(context, checked)) ? checkTree(context) : { ...checked, shell };
}

/**
 * Falls back for a detected project whose check has failed for want of something on the machine, if it does so on
 * the starting commit too. Says whether it did.
 */
export async function dropUnworkable(
  context: CommandContext,
  { results, report }: CheckRun,
): Promise<boolean> {
  const { run, checkout } = context;
  const failed = results.flatMap(({ command, passed }) => (passed ? [] : command));
  if (failed.length === 0 || !run.progress.profile.detection?.checks || !blamesMachine(report)) return false;

  let hasDropped = false;
  for (const project of (await originRecipe(context)).projects) {
    const key = `environment:tried the ${nameOf(project)}`;
    if (!project.fallback || run.has(key) || !project.checks.some((check) => failed.includes(check)))
      continue;
    const control = await runChecks(await readyToVerify(context, originOf(run)), project.checks);
    await checkout.restore(run.progress.checkpoint);
    const isUnworkable = control.results.some(({ passed }) => !passed) && blamesMachine(control.report);
    const reason = `Its check fails on the starting commit for want of something here.\n${clip(control.report, 1000)}`;
    if (isUnworkable && (await fallBack(context, project, reason))) hasDropped = true;
    await run.append({ key, iteration: run.progress.iteration, events: [] });
  }
  return hasDropped;
}
