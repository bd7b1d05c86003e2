import { strings, type Table, table } from "./manifest.js";
import { quote, quotePath, steps } from "./shell.js";

export interface PythonProject {
  folder: string;
  /** Relative to the folder. */
  paths: string[];
  /** pyproject.toml, unless it is missing or malformed. */
  manifest?: Table;
  /** The text of its manifests and its tools' settings. */
  settings: string;
  requirements: string[];
  requirementsText: string;
}

/** uv, Poetry or pip, as it fills one project's .venv. */
export interface Installer {
  needs: string[];
  install: string;
  rebuild?: string;
  update: string;
  /** Installs the package that is appended, and records it nowhere. */
  add: string;
  list: string;
  variables?: Record<string, string>;
}

const FOR_TESTS = "(dev|develop|development|tests?|testing)";
/** The requirements files that running and testing need. */
export const REQUIREMENTS = new RegExp(
  `^(requirements([-_.]${FOR_TESTS})?|${FOR_TESTS}[-_/]requirements|requirements/(base|common|${FOR_TESTS}))\\.txt$`,
);
/** Signs that even an editable install makes something of the sources: compiled code, or at least a version. */
const BUILDS =
  /ext[-_]modules|cffi_modules|cythonize|cmdclass|maturin|setuptools[-_](rust|scm)|scikit[-_]build|mesonpy|hatch\.build\.(targets\.\w+\.)?hooks|tool\.poetry\.build|^build\s*=\s*"\S+\.py|^dynamic\s*=|^\s*version\s*=\s*(attr:|file:|[a-zA-Z_])|editable\s*=\s*false/m;
const PIP = ".venv/bin/python -m pip";

export function installerOf(project: PythonProject): Installer {
  const { paths, manifest } = project;
  if (paths.includes("uv.lock")) return uv(project);
  if (paths.includes("poetry.lock") || table(manifest, "tool").poetry) return poetry(project);
  return table(manifest, "tool").uv ? uv(project) : pip(project);
}

function forTests(named: Table): string[] {
  return Object.keys(named).filter((name) => new RegExp(`^${FOR_TESTS}$`).test(name));
}

function extrasOf({ manifest }: PythonProject): string[] {
  return forTests({
    ...table(manifest, "project", "optional-dependencies"),
    ...table(manifest, "tool", "poetry", "extras"),
  });
}

function hasSources({ paths }: PythonProject): boolean {
  return paths.some((path) => /\.(py|pyx|rs|c|cpp)$/.test(path));
}

function uv(project: PythonProject): Installer {
  const { manifest, paths, settings } = project;
  const isWorkspace = "workspace" in table(manifest, "tool", "uv");
  const sync = [
    "uv sync",
    ...(isWorkspace ? ["--all-packages"] : []),
    ...(hasSources(project) ? [] : ["--no-install-project"]),
    ...extrasOf(project).map((name) => `--extra ${name}`),
    ...forTests(table(manifest, "dependency-groups")).map((name) => `--group ${name}`),
  ].join(" ");
  const copied = Object.entries(table(manifest, "tool", "uv", "sources"))
    .filter(([, source]) => table(source).path && table(source).editable !== true)
    .map(([name]) => name);
  const own = BUILDS.test(settings) ? strings(table(manifest, "project").name) : [];
  const again = [...own, ...copied].map((name) => ` ${quote(`--reinstall-package=${name}`)}`).join("");
  const membersMayBuild = isWorkspace && paths.some((path) => /\.(pyx|rs|c|cpp)$/.test(path));
  return {
    needs: ["uv"],
    install: paths.includes("uv.lock") ? `${sync} --locked` : sync,
    rebuild:
      membersMayBuild || again
        ? `${sync} --offline --inexact${membersMayBuild ? " --reinstall" : again}`
        : undefined,
    update: sync,
    add: "uv pip install --python .venv",
    list: "uv tree --frozen --depth 1",
    variables: { UV_LINK_MODE: "copy", UV_NO_PROGRESS: "1" },
  };
}

function poetry(project: PythonProject): Installer {
  const { manifest, paths, settings } = project;
  const own = table(manifest, "tool", "poetry");
  const module = (strings(own.name ?? table(manifest, "project").name)[0] ?? "")
    .toLowerCase()
    .replace(/[-.]/g, "_");
  // Poetry fails on an application that has no package of the project's name.
  const hasPackage =
    own.packages || paths.some((path) => path.replace(/^src\//, "").split(/\/|\.py$/)[0] === module);
  const install = [
    "poetry install",
    ...(hasPackage ? [] : ["--no-root"]),
    ...extrasOf(project).map((name) => `--extras ${name}`),
    ...forTests(table(own, "group")).map((name) => `--with ${name}`),
  ].join(" ");
  // Poetry would install into whichever environment is active.
  const inactive = "unset VIRTUAL_ENV CONDA_PREFIX";
  const hasCopies = /\bpath\s*=(?!.*develop\s*=\s*true)/.test(settings);
  const builds = hasCopies || (hasPackage && BUILDS.test(settings));
  return {
    needs: ["poetry"],
    install: steps(inactive, install),
    rebuild: builds ? steps(inactive, hasCopies ? install : "poetry install --only-root") : undefined,
    // Before version 2, locking upgrades everything unless told not to.
    update: steps(
      inactive,
      "rm -rf .venv",
      "poetry lock $(poetry lock --help | grep -o -m1 -e --no-update)",
      install,
    ),
    add: `${PIP} install`,
    list: "poetry show --tree | grep '^[[:alnum:]]'",
    variables: {
      POETRY_VIRTUALENVS_CREATE: "true",
      POETRY_VIRTUALENVS_IN_PROJECT: "true",
      POETRY_NO_INTERACTION: "1",
      PYTHON_KEYRING_BACKEND: "keyring.backends.null.Keyring",
    },
  };
}

function pip(project: PythonProject): Installer {
  const { manifest, paths, settings, requirements, requirementsText } = project;
  const stated = table(manifest, "project");
  const isPackage =
    hasSources(project) &&
    (paths.includes("setup.py") || !!manifest?.["build-system"] || !!stated.scripts || !!stated.dynamic);
  // pip only warns of an extra that is not there, and those of setup.py cannot be read without running it.
  const extras = /extras_require/.test(settings) ? ["dev", "test", "tests", "testing"] : extrasOf(project);
  const groups = table(manifest, "dependency-groups");
  const named = [
    ...(isPackage ? [] : strings(stated.dependencies)),
    ...(isPackage ? [] : extras.flatMap((name) => strings(table(stated, "optional-dependencies")[name]))),
    ...forTests(groups).flatMap((name) => groupRequirements(groups, name)),
  ];
  const copied = [...requirementsText.matchAll(/^\.[\w./-]*(?=\s|\[|$)/gm)]
    .map(([path]) => path)
    .filter((path) => !/\.(whl|gz|zip)$/.test(path) && !(isPackage && /^\.\/?$/.test(path)));
  const rebuilt = [...copied.map(quotePath), ...(isPackage && BUILDS.test(settings) ? ["-e ."] : [])];
  const wanted = [
    ...(isPackage ? ["-e", extras.length > 0 ? `.[${extras.join()}]` : "."] : []),
    ...named.filter(isRequirement),
  ];
  // A rebuild has no network to fetch the build's own tools with.
  const builders = strings(table(manifest, "build-system").requires ?? ["setuptools", "wheel"]).filter(
    isRequirement,
  );
  if (builders.some((name) => /^(hatchling|pdm)/.test(name))) builders.push("editables");
  if (builders.some((name) => name.startsWith("setuptools")) && !builders.includes("wheel"))
    builders.push("wheel");
  const install = steps(
    "rm -rf .venv",
    "python3 -m venv .venv",
    // One at a time, since a file with hashes cannot be mixed with others.
    ...requirements.map((path) => `${PIP} install -r ${path}`),
    wanted.length > 0 && `${PIP} install ${wanted.map(quote).join(" ")}`,
    rebuilt.length > 0 && builders.length > 0 && `${PIP} install ${builders.map(quote).join(" ")}`,
  );
  return {
    needs: ["python3"],
    install,
    rebuild:
      rebuilt.length > 0
        ? `${PIP} install --no-index --no-deps --no-build-isolation --force-reinstall ${rebuilt.join(" ")}`
        : undefined,
    update: install,
    add: `${PIP} install`,
    list: `${PIP} list --format=freeze`,
  };
}

function isRequirement(text: string): boolean {
  return /^\w[^\0]*$/.test(text);
}

function groupRequirements(groups: Table, first: string): string[] {
  const names = new Set([first]);
  for (const name of names) {
    for (const item of [groups[name]].flat()) {
      for (const included of strings(table(item)["include-group"])) names.add(included);
    }
  }
  return [...names].flatMap((name) => strings(groups[name]));
}
