import { inFolder } from "./shell.js";
import type { Commands, Project } from "./toolchain.js";
import { at } from "./tree.js";

/** A project as seen from its own folder. */
export type Draft = Omit<Project, "toolchain" | "folder">;

/** Moves a draft's commands to the root. `plain` is the simplest way to run a project that is at the root. */
export function place(toolchain: string, folder: string, draft: Draft, plain?: Commands): Project {
  const { install, rebuild, update, checks, suggested, scripts, path } = draft;
  const move = (command: string): string => inFolder(folder, command);
  const fallback = (folder === "" && plain) || { needs: [], checks: [] };
  const isPlain =
    folder === "" &&
    plain !== undefined &&
    (install || undefined) === plain.install &&
    checks.join("\n") === plain.checks.join("\n") &&
    draft.needs.join() === plain.needs.join();
  return {
    toolchain,
    folder,
    needs: draft.needs,
    ...(install && { install: move(install) }),
    ...(rebuild && { rebuild: move(rebuild) }),
    ...(update && { update: move(update) }),
    checks: checks.map(move),
    suggested: suggested.map(move),
    scripts: Object.fromEntries(
      Object.entries(scripts).map(([name, command]) => [folder ? `${folder}:${name}` : name, move(command)]),
    ),
    ...(draft.variables && { variables: draft.variables }),
    ...(path && { path: path.map((entry) => (entry.startsWith("{home}") ? entry : at(folder, entry))) }),
    ...(!isPlain && { fallback }),
  };
}
