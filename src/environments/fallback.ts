import type { Detection } from "../config/repository.js";
import { WorkspaceError } from "../workspace/git/history.js";
import { nameOf, type Recipe } from "../workspace/recipes/recipe.js";
import { quote } from "../workspace/toolchains/shell.js";
import type { Project } from "../workspace/toolchains/toolchain.js";
import { type CommandContext, Shell } from "./context.js";

/** Looks for the programs that the detected commands need, where those commands will run. */
export async function dropUnusable(context: CommandContext, recipe: Recipe): Promise<void> {
  const { detection } = context.run.progress.profile;
  const projects = recipe.projects.filter((project) => detection && isTried(project, detection));
  const needs = [...new Set(projects.flatMap(({ needs }) => needs))];
  const { refusal } = context.checkout.sandbox;
  const missing = await findMissing(needs, context);

  for (const project of projects) {
    const need = project.needs.find((name) => missing.includes(name));
    if (!need) continue;
    const reason = refusal ?? `${need.replaceAll("|", " or ")} is not installed where commands run.`;
    if (await fallBack(context, project, reason)) continue;
    throw new WorkspaceError(
      refusal ?? `${reason} The ${nameOf(project)} needs it. Install it, and put it on PATH.`,
    );
  }
}

/** Says whether the project has a fallback that can work. That is stored at once, since the next commands depend on it. */
export async function fallBack(context: CommandContext, project: Project, reason: string): Promise<boolean> {
  const { run, secrets } = context;
  if (!project.fallback || (await findMissing(project.fallback.needs, context)).length > 0) return false;
  const { iteration, profile } = run.progress;
  const own = (check: string): string[] =>
    check === project.checks[0] ? (project.fallback?.checks ?? []) : [];
  const checks = profile.checks.flatMap((check) =>
    profile.detection?.checks && project.checks.includes(check) ? own(check) : check,
  );
  const left =
    checks.length > 0
      ? `The checks are: ${checks.join(", ")}`
      : "There are no checks, so nothing can be verified.";
  const outcome = `The ${nameOf(project)} cannot be set up on this machine, so that is left out. ${left}`;
  await run.append({
    iteration,
    events: [
      { type: "fallback", project: nameOf(project), checks },
      { type: "notice", text: `${outcome}\n${secrets.redact(reason)}` },
      { type: "note", text: outcome },
    ],
  });
  return true;
}

function isTried({ install, fallback }: Project, { setup, checks }: Detection): boolean {
  return Boolean((setup && install) || (checks && fallback));
}

async function findMissing(needs: string[], context: CommandContext): Promise<string[]> {
  if (needs.length === 0 || context.checkout.sandbox.refusal) return needs;
  const shell = new Shell(context, { projects: [] });
  const look = (need: string): string =>
    [...need.split("|").map((name) => `command -v ${quote(name)} >/dev/null`), `echo ${quote(need)}`].join(
      " || ",
    );
  const { output } = await shell.run(needs.map(look).join("\n"), {
    purpose: "check",
    network: false,
    services: {},
  });
  return needs.filter((need) => output.split("\n").includes(need));
}
