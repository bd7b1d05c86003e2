import { describe, expect, it } from "vitest";
import { adviseOn } from "../../src/cli/doctor/advice.js";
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
