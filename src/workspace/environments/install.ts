import { canInstall, hasNetwork } from "../../config/narrowing.js";
import { describeExit } from "../command.js";
import { inSequence } from "../profile.js";
import { secretsOf } from "../registries/credentials.js";
import type { Feeds } from "../registries/feeds.js";
import type { ShellResult } from "../shell-command.js";
import { type CommandContext, Shell } from "./context.js";
import { type Recipe, toolchainsOf } from "./recipe.js";

/** How some commands with a network went. They stop at the first failure, which `command` then is. */
export interface Install extends ShellResult {
  command: string;
  reached: string[];
}

/** For the user's own commit, which may use the whole network. The gateway signs in to feeds, and notes the hosts. */
export async function installTrusted(context: CommandContext, recipe: Recipe): Promise<Install> {
  const gateway = { feeds: await feedsFor(context, recipe), allowed: "any" as const };
  for (const text of gateway.feeds.notices) context.emit({ type: "notice", text });
  const shell = new Shell(context, recipe);
  return inTurn(recipe.steps, (step) => shell.run(step, { purpose: "install", network: true, gateway }));
}

/** For what an agent wrote, which reaches package registries and the `known` hosts, and nothing else. */
export async function installUntrusted(
  context: CommandContext,
  recipe: Recipe,
  steps: readonly string[],
  known: readonly string[],
  options: { purpose: "install" | "update"; hide?: string[] } = { purpose: "install" },
): Promise<Install> {
  const { workflow } = context.run.spec;
  const feeds = await feedsFor(context, recipe);
  const shell = new Shell(context, recipe);
  const network = hasNetwork(context.run.workflow);
  const attempt = (more: readonly string[]): Promise<Install> => {
    const hosts = canInstall(workflow)
      ? [...feeds.hosts, ...known, ...(workflow.package_hosts ?? []), ...more]
      : [];
    const gateway = { feeds, allowed: network ? ("any" as const) : hosts };
    return inTurn(steps, (step) => shell.run(step, { ...options, network, gateway }));
  };

  let install = await attempt([]);
  if (install.exitCode !== 0 && install.refused?.length && canInstall(workflow)) {
    const probed = await probe(context, recipe, feeds);
    if (install.refused.some((host) => probed.includes(host))) install = await attempt(probed);
  }
  return install;
}

export function describeInstall(install: Install, { run }: CommandContext): string {
  const { command, refused = [], output } = install;
  const remedy = canInstall(run.spec.workflow)
    ? "Installs reach only package registries. The operator can add a host to package_hosts in workflows.yaml."
    : "This workflow has permissions.packages set to false, so installs reach no host.";
  const refusal = refused.length > 0 && `Refused: ${refused.slice(0, 10).join(", ")}. ${remedy}`;
  return [`"${command}" ${describeExit(install)}.`, refusal, output].filter(Boolean).join("\n");
}

export async function feedsFor(
  { checkout, secrets }: CommandContext,
  recipe: Pick<Recipe, "projects">,
): Promise<Feeds> {
  const feeds = await checkout.feeds(toolchainsOf(recipe).map(({ name }) => name));
  for (const value of secretsOf(feeds)) secrets.learn({ kind: "package feed's credential", value });
  // In a session with no sandbox, a command could read them from the runner.
  return checkout.session && !checkout.session.isConfined
    ? { ...feeds, logins: [], proxy: { except: [] } }
    : feeds;
}

/** Some package managers cannot say where they download from, so one is watched while it fetches a package of our choice. */
async function probe(context: CommandContext, recipe: Recipe, feeds: Feeds): Promise<string[]> {
  const { run } = context;
  const shell = new Shell(context, recipe);
  const hosts: string[] = [];
  for (const { name, probe } of toolchainsOf(recipe)) {
    const key = `environment:hosts of ${name}`;
    if (probe && !run.has(key)) {
      const gateway = { feeds, allowed: "any" as const };
      const { reached = [] } = await shell.run(probe, { purpose: "probe", network: true, gateway });
      await run.append({ key, result: reached, iteration: run.progress.iteration, events: [] });
    }
    hosts.push(...((run.resultOf(key) as string[] | undefined) ?? []));
  }
  return hosts;
}

async function inTurn(
  steps: readonly string[],
  run: (step: string) => Promise<ShellResult>,
): Promise<Install> {
  const results: ShellResult[] = [];
  const total = (command: string): Install => ({
    exitCode: 0,
    timedOut: false,
    ...results.at(-1),
    command,
    output: results.map(({ output }) => output).join("\n"),
    reached: [...new Set(results.flatMap(({ reached = [] }) => reached))],
    refused: [...new Set(results.flatMap(({ refused = [] }) => refused))],
  });
  for (const step of steps) {
    results.push(await run(step));
    if (results.at(-1)?.exitCode !== 0) return total(step);
  }
  return total(inSequence(steps));
}
