import { parseManifest, pick, table } from "./manifest.js";
import { testsNeedBuild } from "./node-build.js";
import { lifecycleCommands } from "./node-lifecycle.js";
import { forMember, type Manager, managerOf, NODE_PROBE } from "./node-managers.js";
import { followNewTags } from "./node-tags.js";
import {
  dependenciesOf,
  type Package,
  readPackage,
  readWorkspace,
  type Workspace,
} from "./node-workspace.js";
import { place } from "./project.js";
import { optional, quote, steps } from "./shell.js";
import type { Commands, Project, Toolchain, Tree } from "./toolchain.js";
import { at, contains, isAside, relative } from "./tree.js";

const LOCKFILES = ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"];
const MANIFESTS = ["package.json", "pnpm-workspace.yaml", ...LOCKFILES].map((name) => `**/${name}`);
const LINT_SCRIPT = /^(lint|type-?check|(check|test|lint)[:-]types?|types?:check|tsc)$/;
const MAX_MEMBER_SCRIPTS = 100;

export const node: Toolchain = {
  name: "node",
  manifests: MANIFESTS,
  inputs: [
    ...MANIFESTS,
    "**/{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,.pnpmfile.mjs,.nvmrc,.node-version,.corepack.env}",
    "**/.yarn/{releases,plugins,patches,cache}/**",
    "**/patches/**",
    "**/*.{patch,prisma,tgz,tar.gz}",
  ],
  packagesIn(path, text) {
    const manifest = path.endsWith("package.json") && parseManifest("json", text);
    return manifest
      ? pick(manifest, /ependencies|^(overrides|resolutions|workspaces|pnpm|packageManager)$/)
      : text;
  },
  vendored: ["**/.pnp.*"],
  installs: /^(npm (ci|i|install)|pnpm (i|install)|yarn( install)?)( --[\w=-]+)*$/,
  outputs: ["node_modules/", ".pnpm-store/", ".pnp.*", "**/.yarn/install-state.gz", "**/.yarn/unplugged/"],
  probe: NODE_PROBE,
  async detect(tree) {
    const projects: Project[] = [];
    const workspaces: Workspace[] = [];
    for (const folder of tree.foldersWith(/^package\.json$/)) {
      if (workspaces.some((workspace) => workspace.includes(folder))) continue;
      const hasLockfile = LOCKFILES.some((name) => tree.has(at(folder, name)));
      const isTested = projects.some((outer) => contains(outer.folder, folder) && outer.checks.length > 0);
      if (isTested && !hasLockfile) continue;

      const workspace = await readWorkspace(tree, await readPackage(tree, folder));
      const { root } = workspace;
      // Such a file only marks a folder, for instance as holding ES modules.
      if (folder && !hasPackages(workspace) && Object.keys(root.scripts).length === 0) continue;
      workspaces.push(workspace);
      projects.push(await describe(tree, workspace));
    }
    return projects;
  },
};

async function describe(tree: Tree, workspace: Workspace): Promise<Project> {
  const { root } = workspace;
  const manager = await managerOf(tree, root);
  const installs = hasPackages(workspace);
  const build = (await testsNeedBuild(tree, workspace)) && `${manager.program} run build`;
  const upgrade = manager.program === "npm" && (await followNewTags(tree, workspace));
  const draft = {
    needs: manager.needs,
    install: steps(manager.obtain, installs && manager.install),
    rebuild: installs ? await lifecycleCommands(tree, workspace, manager) : undefined,
    update: steps(manager.obtain, manager.update, upgrade, optional(manager.list)),
    checks: checksOf(workspace, manager).map((check) => steps(build, check)),
    scripts: Object.fromEntries(
      Object.entries(scriptsOf(workspace, manager)).map(([name, command]) => [
        name,
        steps(/(^|:)test$/.test(name) && build, command),
      ]),
    ),
    suggested: Object.entries(root.scripts)
      .filter(([name, script]) => LINT_SCRIPT.test(name) && !/--(fix|write|watch)\b/.test(script))
      .map(([name]) => `${manager.program} run ${name}`),
    variables: manager.variables,
    path: manager.path,
  };
  return place("node", root.folder, draft, plainCommands(tree, root));
}

function hasPackages({ root, members }: Workspace): boolean {
  return members.length > 0 || Object.keys(dependenciesOf(root)).length > 0;
}

function hasTests({ scripts, manifest }: Package): boolean {
  // If the manifest is malformed, the test command fails until that is mended.
  return !manifest || (!!scripts.test && !scripts.test.includes("no test specified"));
}

function checksOf({ root, members }: Workspace, { program, testAll }: Manager): string[] {
  if (hasTests(root)) return [`${program} test`];
  const tested = members.filter(
    (member) => hasTests(member) && !isAside(relative(root.folder, member.folder)),
  );
  const leavesSomeOut = members.some((member) => member.scripts.test && !tested.includes(member));
  if (testAll && tested.length > 0 && !leavesSomeOut) return [testAll];
  return tested.map(({ folder }) => forMember(program, relative(root.folder, folder), "test"));
}

function scriptsOf({ root, members }: Workspace, { program }: Manager): Record<string, string> {
  // Only npm keeps the arguments for itself unless they follow "--".
  const run = (name: string): string => `run ${quote(name)}${program === "npm" ? " --" : ""}`;
  const names = ({ scripts }: Package): string[] => Object.keys(scripts).filter((name) => /^\w/.test(name));
  const isEveryday = (name: string): boolean => /^(test|build|lint|format)$/.test(name);
  const ofMembers = members
    .flatMap((member) =>
      names(member).map((name) => ({ name, folder: relative(root.folder, member.folder) })),
    )
    .sort((a, b) => Number(isEveryday(b.name)) - Number(isEveryday(a.name)))
    .slice(0, MAX_MEMBER_SCRIPTS);
  return Object.fromEntries([
    ...names(root).map((name) => [name, `${program} ${run(name)}`]),
    ...ofMembers.map(({ name, folder }) => [`${folder}:${name}`, forMember(program, folder, run(name))]),
  ]);
}

const BY_LOCKFILE = [
  { lockfile: "pnpm-lock.yaml", program: "pnpm", install: "pnpm install --frozen-lockfile" },
  { lockfile: "yarn.lock", program: "yarn", install: "yarn install --frozen-lockfile" },
  { lockfile: "package-lock.json", program: "npm", install: "npm ci" },
];
const NO_LOCKFILE = { program: "npm", install: "npm install --no-package-lock" };

/** Goes by the lockfile's name and the root's manifest alone. */
function plainCommands(tree: Tree, root: Package): Commands {
  if (!hasTests(root)) return { needs: [], checks: [] };
  const { program, install } = BY_LOCKFILE.find(({ lockfile }) => tree.has(lockfile)) ?? NO_LOCKFILE;
  const packages = { ...table(root.manifest, "dependencies"), ...table(root.manifest, "devDependencies") };
  return {
    needs: [program],
    ...(Object.keys(packages).length > 0 && { install }),
    checks: [`${program} test`],
  };
}
