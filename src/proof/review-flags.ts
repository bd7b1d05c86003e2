import { isDeepStrictEqual } from "node:util";
import picomatch from "picomatch";
import type { Profile } from "../config/repository.js";
import type { Outcome } from "../runs/events.js";
import type { Git } from "../workspace/git/git.js";
import type { Change, History } from "../workspace/git/history.js";
import { filesOf } from "../workspace/recipes/profile.js";
import { isInput, packagesNamedBy } from "../workspace/recipes/recipe.js";

const isTest = picomatch(
  [
    "**/{test,tests,__tests__,__snapshots__,spec,specs,e2e,testdata}/**",
    "**/*{.test,.spec,_test,_spec,-test,Test,Tests}.*",
    "**/{test_*,test-*,test.*,tests.*,*.snap}",
  ],
  { dot: true },
);

const configuresChecks = picomatch(
  [
    "sixphase.{yaml,yml}",
    "{.github/workflows,.ci}/**",
    "**/{Makefile,justfile,.npmrc,pyproject.toml,setup.cfg,tox.ini,pytest.ini,conftest.py,noxfile.py}",
    "**/{Cargo.toml,go.mod,.golangci.*,ruff.toml,.flake8,mypy.ini}",
    "**/{jest,vitest,vite,playwright,cypress,eslint,ava}.config.*",
    "**/{.eslintrc*,.eslintignore,.mocharc*,biome.json*,tsconfig*.json}",
    // These run in place of a test runner, or before it.
    "{,src/}{pytest,unittest}{.py,/**}",
    "**/{sitecustomize.py,build.rs,go.work,.cargo/config*,.yarnrc*}",
    "**/{node_modules,site-packages,.venv}/**",
  ],
  { dot: true },
);

/** The changes that could have made the checks pass without the work being right. */
export async function reviewFlags(
  history: History,
  changes: readonly Change[],
  { profile, before, after }: { profile: Profile; before: string; after: string },
): Promise<Outcome["flags"]> {
  const paths = changes.map(({ path }) => path);
  if (paths.length === 0)
    return { tests_changed: [], check_definitions_changed: [], dependencies_changed: [] };

  const scriptsAt = async (tree: string, path: string): Promise<unknown[]> => {
    const manifest = await history
      .read(tree, path)
      .then((bytes) => JSON.parse(new TextDecoder().decode(bytes)))
      .catch(() => undefined);
    return [manifest?.scripts, manifest?.jest, manifest?.mocha, manifest?.ava];
  };
  const commands = [...profile.checks, profile.e2e, JSON.stringify(await scriptsAt(before, "package.json"))];
  const named = new Set(
    commands.flatMap((text) => text?.split(/[\s"'\\;&|=]+/) ?? []).map((word) => word.replace(/^\.\//, "")),
  );

  const definesChecks = async (path: string): Promise<boolean> => {
    if (!/(^|\/)package\.json$/.test(path)) return configuresChecks(path) || named.has(path);
    return !isDeepStrictEqual(await scriptsAt(before, path), await scriptsAt(after, path));
  };
  const verdicts = await Promise.all(paths.map(definesChecks));
  return {
    tests_changed: paths.filter((path) => isTest(path)),
    check_definitions_changed: paths.filter((_, index) => verdicts[index]),
    dependencies_changed: await changedDependencies(history.git, [before, after], paths.filter(isInput)),
  };
}

/** The manifests and lockfiles that no longer name the same packages. */
async function changedDependencies(
  git: Git,
  trees: readonly [before: string, after: string],
  inputs: string[],
): Promise<string[]> {
  if (inputs.length === 0) return [];
  const sides = await Promise.all(trees.map((tree) => filesOf(git, tree)));
  const changed: string[] = [];
  for (const path of inputs) {
    const [before, after] = await Promise.all(sides.map((files) => packagesNamedBy(files, path)));
    if (!isDeepStrictEqual(before, after)) changed.push(path);
  }
  return changed;
}
