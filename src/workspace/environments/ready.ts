import { canInstall } from "../../config/narrowing.js";
import type { Checkpoint } from "../../runs/events.js";
import { type CommandContext, Shell } from "./context.js";
import { describeInstall, type Install, installUntrusted } from "./install.js";
import { hostsOfOrigin, originOf, originRecipe, reportSetup, setUpOrigin } from "./origin.js";
import type { Recipe } from "./recipe.js";

// Gives a checkout the environment that a step needs. Each function leaves the files at the checkpoint.

export interface SetupFailure {
  command: string;
  exitCode: number | null;
  report: string;
}

const IS_REPEATABLE = "environment:is repeatable";
const IS_TOUCHED = "environment:is touched";
const NOT_REPEATABLE =
  'The setup fails on the starting commit too when it reaches only package registries, so the checks run on what it built from that commit. Make any build part of the checks, or add the hosts that it needs to "package_hosts".';

/** For a command of the agent's choice, whose ignored files no verdict may then rest on. */
export async function readyToChange(context: CommandContext): Promise<Shell> {
  const { run } = context;
  await run.append({ key: IS_TOUCHED, iteration: run.progress.iteration, events: [] });
  return readyAsItIs(context);
}

/** The environment as it stands, or the starting commit's if there is none. */
export async function readyAsItIs(context: CommandContext): Promise<Shell> {
  const { run, checkout, signal } = context;
  const { checkpoint } = run.progress;
  await checkout.session?.connect(run, signal);
  if (!(await checkout.installed())?.isWhole) {
    await setUpOrigin(context);
    if (!checkout.isAt(checkpoint)) await checkout.restore(checkpoint);
  }
  return new Shell(context, await checkout.recipe(run.progress.profile, checkpoint.tree));
}

/** For a script or a command. It has the manifests' packages if they install, and runs even if they do not. */
export async function readyForCommands(context: CommandContext): Promise<Shell> {
  const shell = await readyToChange(context);
  const { packages } = await standing(context);
  if (packages !== shell.recipe.packages && canInstall(context.run.workflow))
    await refresh(context, shell.recipe);
  return shell;
}

/** For the agent's own checks. Setup is repeated in place, as far as the edits call for, so that no build is stale. */
export async function readyForChecks(context: CommandContext): Promise<Shell | SetupFailure> {
  const shell = await readyAsItIs(context);
  const wanted = shell.recipe;
  const origin = await originRecipe(context);
  const { key } = await standing(context);
  if (key === wanted.key) return shell;
  if (canUseOrigin(context, wanted, origin)) return key === origin.key ? shell : readyToVerify(context);

  const install = await refresh(context, wanted);
  if (install.exitCode === 0) return shell;
  // A setup need not work twice in one place.
  return wanted.packages === origin.packages ? readyToVerify(context) : failure(install, context);
}

/** For a verdict on a tree. It gets an untouched copy of the starting commit's environment, or else a new one. */
export async function readyToVerify(
  context: CommandContext,
  at: Checkpoint = context.run.progress.checkpoint,
): Promise<Shell | SetupFailure> {
  const { run, checkout, signal } = context;
  await checkout.session?.connect(run, signal);
  const hosts = await hostsOfOrigin(context);
  const origin = await originRecipe(context);
  const wanted = await checkout.recipe(run.progress.profile, at.tree);

  const install = canUseOrigin(context, wanted, origin)
    ? undefined
    : await buildAfresh(context, wanted, at, hosts);
  const hasFailed = install && install.exitCode !== 0;
  if (hasFailed && wanted.packages === origin.packages) await learnIfRepeatable(context, origin, hosts);

  const usesOrigin = canUseOrigin(context, wanted, origin);
  if (usesOrigin && (run.has(IS_TOUCHED) || ((await checkout.installed())?.key ?? "") !== origin.key)) {
    await checkout.wipe();
    await setUpOrigin(context);
  }
  if (!checkout.isAt(at)) await checkout.restore(at);
  if (install && !usesOrigin) reportSetup(context, install);
  return hasFailed && !usesOrigin ? failure(install, context) : new Shell(context, wanted);
}

function canUseOrigin({ run }: CommandContext, wanted: Recipe, origin: Recipe): boolean {
  return (
    wanted.key === origin.key ||
    (wanted.packages === origin.packages && run.resultOf(IS_REPEATABLE) === false)
  );
}

/** What is installed. A checkout that has needed no setup has nothing. */
async function standing(context: CommandContext): Promise<Pick<Recipe, "key" | "inputs" | "packages">> {
  return (await context.checkout.installed()) ?? originRecipe(context);
}

async function refresh(context: CommandContext, wanted: Recipe): Promise<Install> {
  const { run, checkout } = context;
  const steps = (await standing(context)).inputs === wanted.inputs ? wanted.rebuild : wanted.steps;
  const hosts = await hostsOfOrigin(context);
  await checkout.markChanging(wanted);
  const install = await installUntrusted(context, wanted, steps, hosts);
  if (install.exitCode === 0) await checkout.markInstalled(wanted);
  await checkout.restore(run.progress.checkpoint);
  return install;
}

async function buildAfresh(
  context: CommandContext,
  recipe: Recipe,
  at: Checkpoint,
  hosts: string[],
): Promise<Install> {
  const { checkout } = context;
  await checkout.wipe();
  await checkout.restore(at);
  const install = await installUntrusted(context, recipe, recipe.steps, hosts);
  if (install.exitCode === 0) await checkout.markInstalled(recipe);
  return install;
}

/** A setup that needs more than the gateway gives is no fault of the change's. */
async function learnIfRepeatable(context: CommandContext, origin: Recipe, hosts: string[]): Promise<void> {
  const { run, checkout } = context;
  if (run.has(IS_REPEATABLE)) return;
  const result = (await buildAfresh(context, origin, originOf(run), hosts)).exitCode === 0;
  // It was only a trial, and may lack what the whole network would have given it.
  await checkout.wipe();
  const events = result ? [] : [{ type: "notice" as const, text: NOT_REPEATABLE }];
  await run.append({ key: IS_REPEATABLE, result, iteration: run.progress.iteration, events });
}

function failure(install: Install, context: CommandContext): SetupFailure {
  const { command, exitCode } = install;
  const advice = canInstall(context.run.spec.workflow)
    ? " After editing a manifest, call update_dependencies."
    : "";
  const report = `FAILED: these files cannot be set up, so no check ran.${advice}\n${describeInstall(install, context)}`;
  return { command, exitCode, report };
}
