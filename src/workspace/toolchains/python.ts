import { memberMatcher, parseManifest, pick, strings, table, valuesOf } from "./manifest.js";
import { place } from "./project.js";
import { installerOf, type PythonProject, REQUIREMENTS } from "./python-installers.js";
import { optional, quotePath, steps } from "./shell.js";
import type { Commands, Project, Toolchain, Tree } from "./toolchain.js";
import { at, contains, folderOf, isAside, readAll, relative } from "./tree.js";

const MANIFESTS = [
  "**/{pyproject.toml,setup.py,setup.cfg,uv.lock,poetry.lock}",
  "**/*{requirements,constraints}*.{txt,in}",
  "**/requirements/**",
];
const SETTINGS = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"];
const TEST_FILE = /(^|\/)(test[^/]*|[^/]*_test)\.py$/;
const PYTEST_FILE = /(^|\/)(conftest\.py|pytest\.ini)$/;
const PYTEST_STYLE = /^(import pytest|from pytest|(async )?def test|class Test\w*(\((object)?\))?:)/m;
const MAX_TESTS_COMPARED = 50;

export const python: Toolchain = {
  name: "python",
  manifests: MANIFESTS,
  inputs: [...MANIFESTS, "**/{uv.toml,poetry.toml,pip.conf,.python-version}", "**/*.{whl,tar.gz}"],
  packagesIn(path, text) {
    const manifest = path.endsWith("pyproject.toml") && parseManifest("toml", text);
    if (!manifest) return text;
    const installers = pick(manifest.tool, /^(uv|poetry)$/);
    return valuesOf({ ...manifest, tool: installers }, /dependenc|^(requires|sources?|index)$/);
  },
  installs: new RegExp(
    `^(${[
      "python3? -m venv \\.?venv",
      "(\\.?venv/bin/)?(python3? -m )?pip3? install( --user| -U| -r requirements[\\w-]*\\.txt| -e \\.| [a-z][\\w-]*)+",
      "uv sync( --(frozen|locked|dev|all-extras|all-groups))*",
      "poetry install",
    ].join("|")})$`,
  ),
  outputs: [".venv/", "__pycache__/", "*.egg-info/", ".pytest_cache/", ".ruff_cache/", ".mypy_cache/"],
  probe: "python3 -m pip download --no-deps --no-cache-dir six || uv pip install --no-cache --target . six",
  async detect(tree) {
    const found: PythonProject[] = [];
    const projects: Project[] = [];
    for (const folder of tree.foldersWith(/^(pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.txt)$/)) {
      const isTested = projects.some((outer) => contains(outer.folder, folder) && outer.checks.length > 0);
      const isLocked = ["uv.lock", "poetry.lock"].some((name) => tree.has(at(folder, name)));
      if ((isTested && !isLocked) || found.some((outer) => hasMember(outer, folder))) continue;
      const project = await readProject(tree, folder);
      if (!isProject(project)) continue;
      found.push(project);
      projects.push(await describe(tree, project));
    }
    return projects;
  },
};

async function readProject(tree: Tree, folder: string): Promise<PythonProject> {
  const paths = tree.below(folder);
  const requirements = paths.filter((path) => REQUIREMENTS.test(path)).slice(0, 8);
  return {
    folder,
    paths,
    manifest: parseManifest("toml", await tree.read(at(folder, "pyproject.toml"))),
    settings: await readAll(tree, folder, SETTINGS),
    requirements,
    requirementsText: await readAll(tree, folder, requirements),
  };
}

function hasMember({ folder, manifest }: PythonProject, other: string): boolean {
  const { members, exclude } = table(manifest, "tool", "uv", "workspace");
  const matches = memberMatcher([...strings(members), ...strings(exclude).map((glob) => `!${glob}`)]);
  return contains(folder, other) && matches(relative(folder, other));
}

/** Other kinds of project keep such files too, for a linter's settings or for the tools that build their docs. */
function isProject({ folder, paths, manifest, requirements }: PythonProject): boolean {
  const isMalformed = paths.includes("pyproject.toml") && !manifest;
  if (isMalformed || manifest?.project || table(manifest, "tool").poetry || paths.includes("setup.py"))
    return true;
  if (folder === "" && paths.includes("pyproject.toml") && !manifest?.tool) return true;
  if (testFiles(paths).length > 0 || table(manifest, "tool").pytest || table(manifest, "tool").uv)
    return true;
  const hasSources = paths.some((path) => path.endsWith(".py") && !isAside(folderOf(path)));
  return requirements.length > 0 && (hasSources || folder === "");
}

function testFiles(paths: readonly string[]): string[] {
  return paths.filter((path) => TEST_FILE.test(path) && !isAside(folderOf(path)));
}

async function describe(tree: Tree, project: PythonProject): Promise<Project> {
  const { folder, paths, manifest } = project;
  const isPlain = folder === "" && paths.includes("pyproject.toml");
  const runner = (await testRunner(tree, project)) ?? (isPlain ? "-m pytest" : undefined);
  // Only one environment can be first on PATH.
  const interpreter = folder ? ".venv/bin/python" : "python3";
  const has = (tool: string, ...files: string[]): boolean =>
    tool in table(manifest, "tool") || files.some((name) => paths.includes(name));
  const ruff = has("ruff", "ruff.toml", ".ruff.toml");
  const black = has("black");
  const mypy = has("mypy", "mypy.ini", ".mypy.ini");

  const installer = installerOf(project);
  const ensure = (tool: string): string => `[ -x .venv/bin/${tool} ] || ${installer.add} ${tool}`;
  const tools = steps(
    runner === "-m pytest" && `{ ${ensure("pytest")}; }`,
    ...Object.entries({ ruff, black, mypy }).map(([tool, isUsed]) => isUsed && optional(ensure(tool))),
  );
  const lint = ruff ? `${interpreter} -m ruff check` : undefined;
  const typecheck = mypy
    ? `${interpreter} -m mypy${table(manifest, "tool", "mypy").files ? "" : " ."}`
    : undefined;
  const test = runner && `${interpreter} ${runner}`;
  const draft = {
    needs: installer.needs,
    install: steps(installer.install, tools),
    rebuild: installer.rebuild,
    update: steps(installer.update, tools, optional(installer.list)),
    checks: test ? [test] : [],
    scripts: {
      ...(test && { test }),
      ...((black || ruff) && { format: `${interpreter} -m ${black ? "black ." : "ruff format"}` }),
      ...(lint && { lint }),
      ...(typecheck && { typecheck }),
    },
    suggested: strings([lint, typecheck]),
    variables: { PIP_DISABLE_PIP_VERSION_CHECK: "1", PIP_NO_INPUT: "1", ...installer.variables },
    path: [".venv/bin"],
  };
  return place("python", folder, draft, isPlain ? await plainCommands(tree, project) : undefined);
}

/** With nothing installed. The machine may have no pytest, so unittest serves wherever it runs the same tests. */
async function plainCommands(tree: Tree, { folder, paths, settings }: PythonProject): Promise<Commands> {
  const tests = testFiles(paths);
  const isConfigured =
    paths.some((path) => PYTEST_FILE.test(path)) || /^\[(tool[.:])?pytest\b/m.test(settings);
  const runner =
    !isConfigured && tests.length <= MAX_TESTS_COMPARED
      ? unittestRunner(paths, await readAll(tree, folder, tests))
      : undefined;
  const sources = paths.some((path) => /^src\/.*\.py$/.test(path)) ? "PYTHONPATH=src " : "";
  return { needs: ["python3"], checks: [runner ? `${sources}python3 ${runner}` : "python3 -m pytest"] };
}

/** The interpreter's arguments that run the tests, if there are any. */
async function testRunner(tree: Tree, project: PythonProject): Promise<string | undefined> {
  const { folder, paths, settings, requirementsText } = project;
  const tests = testFiles(paths);
  if (tests.length === 0) return undefined;
  const isConfigured = paths.some((path) => PYTEST_FILE.test(path));
  if (isConfigured || /\bpytest\b/.test(settings + requirementsText)) return "-m pytest";
  if (paths.includes("manage.py")) return "manage.py test";
  return unittestRunner(paths, await readAll(tree, folder, tests.slice(0, 6))) ?? "-m pytest";
}

/** Undefined unless unittest finds all the tests. `text` is that of the test files, or of some of them. */
function unittestRunner(paths: readonly string[], text: string): string | undefined {
  if (PYTEST_STYLE.test(text) || !/unittest|TestCase/.test(text)) return undefined;
  const tests = testFiles(paths);

  // From the top, unittest looks only inside packages, and finding nothing may count as a pass.
  const isReachable = (path: string): boolean =>
    path === "" || (paths.includes(`${path}/__init__.py`) && isReachable(folderOf(path)));
  if (tests.some((path) => !/(^|\/)test[^/]*$/.test(path))) return undefined;
  const folders = [...new Set(tests.map(folderOf))];
  if (folders.every(isReachable)) return "-m unittest";
  const [only, ...others] = folders;
  return only && others.length === 0 ? `-m unittest discover -s ${quotePath(only)}` : undefined;
}
