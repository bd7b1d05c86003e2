// Opt-in, and the only test that leaves this machine: ANTHROPIC_API_KEY=… npm run test:smoke
// Each of its two runs is capped at one dollar.

import { expect, test } from "vitest";
import { BUGGY, repoWith } from "../support/files.js";
import { cli, environment } from "../support/process.js";

const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = process.env;

test.each(["low", "high"])("Claude fixes a failing test at level %s", async (level) => {
  expect(ANTHROPIC_API_KEY, "Set ANTHROPIC_API_KEY to run the smoke test").toBeTruthy();
  const args = ["run", "Fix the failing test", "--thinking", level, "--max-cost", "1", "--json"];
  const { stdout, stderr } = await cli(
    args,
    environment({ url: ANTHROPIC_BASE_URL }, { ANTHROPIC_API_KEY }),
    repoWith(BUGGY),
  );

  const record = JSON.parse(stdout);
  expect(record, stderr).toMatchObject({ status: "completed", verified: true, flags: { tests_changed: [] } });
  expect(record.usage.cache_read_input_tokens).toBeGreaterThan(0);
  expect(stderr).not.toContain("unreadable");
});
