import { describe, expect, it } from "vitest";
import { adviseOn } from "../../src/cli/doctor/advice.js";
import { testsInCi } from "../../src/cli/doctor/ci-tests.js";
import { readProfile } from "../../src/workspace/recipes/profile.js";

const scripts = { test: "jest", "test:ci": "jest --ci", "test:watch": "jest --watch", typecheck: "tsc" };
const found = await readProfile({
  paths: ["package.json"],
  read: async () => JSON.stringify({ scripts, devDependencies: { jest: "1" } }),
});

describe("doctor's advice", () => {
  it("blames a failed install for the check that ran without it", () => {
    expect(adviseOn("No module named a", found, "left out")).toMatch(
      /^An install failed.*setup: npm install/s,
    );
  });

  it("does not blame the checks' lack of a network for a failed setup", () => {
    expect(adviseOn("getaddrinfo ENOTFOUND", found, "failed")).toMatch(/^The setup failed/);
    expect(adviseOn("getaddrinfo ENOTFOUND", found, "passed")).toMatch(/^Checks have no network/);
  });

  it("offers no watcher or type check as a way to run the tests", () => {
    expect(adviseOn("1 failed", found, "passed")).toContain("such as npm run test, npm run test:ci. Commit");
  });
});

describe("the tests in a repository's CI", () => {
  const inCi = (path: string, ...steps: object[]): Promise<string[]> =>
    testsInCi({ paths: [path], read: async () => JSON.stringify({ jobs: { build: { steps } } }) });

  it("are given as one line each, from the root", async () => {
    const steps = [
      { uses: "actions/checkout@v4" },
      { run: "# Build first\n./configure\n./test.sh\n", "working-directory": "my lib" },
      { run: "make docs" },
    ];
    expect(await inCi(".github/workflows/ci.yml", ...steps)).toEqual([
      "cd 'my lib' && ./configure && ./test.sh",
    ]);
    expect(await inCi("azure-pipelines.yml", { script: "./test.sh" })).toEqual(["./test.sh"]);
  });

  it.each([
    "pip install pytest",
    "./test.sh $TARGET",
    "for each in a b\ndo ./test.sh\ndone",
    "./test.sh |\ntee log",
    "./use latest",
  ])("leave out %j", async (run) => {
    expect(await inCi(".github/workflows/ci.yml", { run })).toEqual([]);
  });
});
