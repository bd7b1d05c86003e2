import { expect, test } from "vitest";
import { recipeFor } from "../../src/workspace/recipes/recipe.js";

const NODE = { "package.json": '{"dependencies": {"a": "1"}}', "package-lock.json": "{}" };
const PYTHON = { "requirements.txt": "pytest", "test_a.py": "" };

const recipe = (setup, files) =>
  recipeFor(
    { setup, checks: [], spec: [] },
    { paths: Object.keys(files), entries: new Map(Object.entries(files)), read: async (path) => files[path] },
  );

test.each([
  ["npm ci --ignore-scripts", NODE, []],
  ["npm ci && npm run build", NODE, ["npm run build"]],
  ["python3 -m venv .venv && .venv/bin/pip install -r requirements.txt", PYTHON, []],
  ["npm ci && cp -r src dist", NODE, "all"],
  ["pip install .", PYTHON, "all"],
  ["pip install -r deps.txt", PYTHON, "all"],
  ["npm install", { "package.json": '{"scripts": {"prepare": "tsc"}}' }, "all"],
])("the setup %s is shared between sources only if it builds nothing", async (setup, files, rebuild) => {
  const [first, second] = await Promise.all(["1", "2"].map((source) => recipe(setup, { ...files, source })));
  expect(first.rebuild).toEqual(rebuild);
  expect(first.key === second.key).toBe(rebuild.length === 0);
});
