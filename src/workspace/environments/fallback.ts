import type { Detection } from "../../config/repository.js";
import { WorkspaceError } from "../history.js";
import { quote } from "../toolchains/shell.js";
import type { Project } from "../toolchains/toolchain.js";
import { type CommandContext, Shell } from "./context.js";
import { nameOf, type Recipe } from "./recipe.js";

/** Looks for the programs that the detected commands need, where those commands will run. */
export async function dropUnusable(context: CommandContext, recipe: Recipe): Promise<void> {
  const { detection } = context.run.progress.profile;
  const projects = recipe.projects.filter((project) => detection && isTried(project, detection));
  const needs = [...new Set(projects.flatMap(({ needs }) => needs))];
  const { refusal } = context.checkout.sandbox;
  const missing = refusal ? needs : await findMissing(needs, new Shell(context, recipe));

  for (const project of projects) {
    const need = project.needs.find((name) => missing.includes(name));
    if (!need) continue;
    const reason = refusal ?? `${need.replaceAll("|", " or ")} is not installed where commands run.`;
    if (project.fallback) await fallBack(context, project, reason);
    else
      throw new WorkspaceError(
        refusal ?? `${reason} The ${nameOf(project)} needs it. Install it, and put it on PATH.`,
      );
  }
}

/** Stored at once, since the commands that follow depend on it. */
export async function fallBack(
  { run, secrets }: CommandContext,
  project: Project,
  reason: string,
): Promise<void> {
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
  const outcome = `The ${nameOf(project)} cannot be set up on this machine, so the run goes on without that. ${left}`;
  await run.append({
    iteration,
    events: [
      { type: "fallback", project: nameOf(project), checks },
      { type: "notice", text: `${outcome}\n${secrets.redact(reason)}` },
      { type: "note", text: outcome },
    ],
  });
}

function isTried({ install, fallback }: Project, { setup, checks }: Detection): boolean {
  return Boolean((setup && install) || (checks && fallback));
}

async function findMissing(needs: readonly string[], shell: Shell): Promise<string[]> {
  if (needs.length === 0) return [];
  const look = (need: string): string =>
    [...need.split("|").map((name) => `command -v ${quote(name)} >/dev/null`), `echo ${quote(need)}`].join(
      " || ",
    );
  const { output } = await shell.run(needs.map(look).join("\n"), {
    purpose: "check",
    network: false,
    services: {},
  });
  return output.split("\n");
}
