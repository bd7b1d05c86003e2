import { type Profile, repositoryFileSchema } from "../../config/repository.js";
import { decode, parseLayers, parseYamlFile } from "../../config/yaml-file.js";
import { UserError } from "../../errors.js";
import type { Git } from "../git/git.js";
import { detectProjects } from "../toolchains/index.js";
import type { Files, Project } from "../toolchains/toolchain.js";

export const PROFILE_FILES = ["sixphase.yaml", "sixphase.yml"];

const SCRIPTS_NAMED = 100;
const USUAL_SPECS = ["SPEC.md", "spec.md", "app_spec.txt", "docs/SPEC.md", "docs/spec.md", "docs/BRD.md"];

export interface TreeFiles extends Files {
  /** Git's line for each entry, which changes whenever the entry does. */
  entries: ReadonlyMap<string, string>;
}

/** `git` must name the tree's repository. */
export async function filesOf(git: Git, tree: string): Promise<TreeFiles> {
  const listing = await git.list(["ls-tree", "-r", "-z", tree]);
  const entries = new Map(listing.map((line) => [line.slice(line.indexOf("\t") + 1), line]));
  return {
    entries,
    paths: [...entries].flatMap(([path, line]) => (line.startsWith("160000") ? [] : path)),
    async read(path) {
      const blob = entries.get(path)?.match(/^\d+ blob (\w+)/)?.[1];
      return blob && decode(await git.bytes(["cat-file", "blob", blob]));
    },
  };
}

/** What `sixphase.yaml` states, and for the rest what the toolchains find. */
export async function readProfile(
  files: Files,
  within = "",
): Promise<{ profile: Profile; projects: Project[] }> {
  const name = PROFILE_FILES.find((file) => files.paths.includes(file));
  const text = name && (await files.read(name));
  const stated = text ? parseLayers(repositoryFileSchema, [parseYamlFile(name, Buffer.from(text))]) : {};
  const missing = stated.spec?.find((path) => filesAt(files, [path]).length === 0);
  if (missing)
    throw new UserError(`${name}: spec: "${missing}" is not in the commit that the run starts at.`);

  const projects = await detectProjects(files, within);
  const profile = {
    ...stated,
    setup: stated.setup ?? (inSequence(projects.flatMap(({ install }) => install ?? [])) || undefined),
    checks: stated.checks ?? projects.flatMap(({ checks }) => checks),
    spec: filesAt(files, stated.spec ?? USUAL_SPECS),
    detection: {
      scripts: [...scriptsOf(stated, projects).keys()].slice(0, SCRIPTS_NAMED),
      setup: !stated.setup,
      checks: !stated.checks,
      within,
      isTentative: projects.some(({ fallback }) => fallback),
      unusable: [],
    },
  };
  return { profile, projects };
}

/** What `run_script` can run, by name. */
export function scriptsOf(
  { scripts }: Pick<Profile, "scripts">,
  projects: readonly Project[],
): Map<string, string> {
  const all = scripts ? [scripts] : projects.map((project) => project.scripts);
  const named = new Map<string, string>();
  for (const [index, own] of all.entries()) {
    for (const [name, command] of Object.entries(own))
      named.set(named.has(name) ? `${projects[index]?.toolchain}:${name}` : name, command);
  }
  return named;
}

/** One command that runs each in turn, from the root, until one fails. */
export function inSequence(commands: readonly string[]): string {
  const isSimple = (command: string): boolean =>
    commands.length === 1 || !/\b(cd|export) |[;|\n]/.test(command);
  return commands.map((command) => (isSimple(command) ? command : `(${command})`)).join(" && ");
}

function filesAt({ paths }: Files, places: readonly string[]): string[] {
  const folders = places.map((place) => `${place}/`.replace(/^\.\//, "").replace(/\/+$/, "/"));
  return paths.filter((path) => folders.some((folder) => `${path}/`.startsWith(folder)));
}
