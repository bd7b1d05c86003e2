import { cargo } from "./cargo.js";
import { cmake } from "./cmake.js";
import { dotnet } from "./dotnet.js";
import { go } from "./go.js";
import { gradle } from "./gradle.js";
import { make } from "./make.js";
import { maven } from "./maven.js";
import { node } from "./node.js";
import { python } from "./python.js";
import type { Files, Project, Toolchain } from "./toolchain.js";
import { at, contains, shallowestFirst, treeOf } from "./tree.js";

export const TOOLCHAINS: readonly Toolchain[] = [node, python, cargo, go, dotnet, maven, gradle, cmake, make];

/** These often only wrap another toolchain, or are driven by it. */
const LAST_RESORTS = [cmake.name, make.name];
const MAX_PROJECTS = 12;

/** The projects at or below `within`, or else the nearest above it. The shallowest come first. */
export async function detectProjects(files: Files, within = ""): Promise<Project[]> {
  const scope = at("", within);
  const tree = treeOf(files, scope);
  const found: Project[] = [];
  for (const toolchain of TOOLCHAINS) {
    const projects = await toolchain.detect(tree);
    found.push(...projects.filter((project) => !found.some((other) => covers(other, project))));
  }
  found.sort((a, b) => shallowestFirst(a.folder, b.folder));

  const inside = found.filter(({ folder }) => contains(scope, folder));
  const nearest = found.filter(({ folder }) => folder === found.at(-1)?.folder);
  const chosen = inside.length > 0 ? inside : nearest;
  const withChecksFirst = chosen.toSorted((a, b) => Number(isMinor(a)) - Number(isMinor(b)));
  const kept = withChecksFirst.slice(0, MAX_PROJECTS);
  return chosen.filter((project) => kept.includes(project));
}

function isMinor({ folder, checks }: Project): boolean {
  return folder !== "" && checks.length === 0;
}

function covers(other: Project, project: Project): boolean {
  if (other.checks.length === 0) return false;
  if (LAST_RESORTS.includes(project.toolchain)) return contains(other.folder, project.folder);
  // Two builds of the same sources.
  return (
    other.toolchain === maven.name && project.toolchain === gradle.name && other.folder === project.folder
  );
}
