import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../support/files.js";
import { launch, PROJECT } from "../support/process.js";

test("CI fails, and does not skip the sandbox's tests, where there is no sandbox", {
  tags: ["slow"],
}, async () => {
  const vitest = join(PROJECT, "node_modules/vitest/vitest.mjs");
  const args = [vitest, "run", "--project", "embedded", "test/blackbox/sandbox.test.ts"];
  const env = { CI: "true", PATH: folderWith(), TMPDIR: folderWith() };
  const { code, stderr } = await launch(process.execPath, args, { cwd: PROJECT, env }).ended;

  expect(code).toBe(1);
  expect(stderr).toContain("CI needs a working sandbox");
});
