// @module-tag slow

import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BUGGY, folderWith, git, repoWith } from "../support/files.js";
import { cli, environment } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

/** A PATH that has these programs of the machine's, and the `others`. */
function pathWith(names, others = {}) {
  const folder = folderWith(
    Object.fromEntries(
      Object.entries(others).map(([name, text]) => [name, { content: `#!/bin/sh\n${text}`, mode: 0o755 }]),
    ),
  );
  for (const name of ["git", "node", ...names]) {
    const path = execFileSync("sh", ["-c", `command -v ${name} || :`], { encoding: "utf8" }).trim();
    if (path) symlinkSync(path, join(folder, name));
  }
  return folder;
}

async function doctor(repo, flags = [], settings = {}) {
  const { code, stdout } = await cli(["doctor", "--json", ...flags], environment(model, settings), repo);
  return {
    code,
    lines: JSON.parse(stdout)
      .map(({ status, subject, detail }) => `${status} ${subject}: ${detail}`)
      .join("\n"),
  };
}

describe.concurrent("doctor", () => {
  const PNPM = {
    "package.json": '{"dependencies": {"a": "1"}, "scripts": {"test": "true"}}',
    "pnpm-lock.yaml": "",
  };

  test.each([
    ["pnpm", PNPM, /problem program: pnpm or corepack is not on PATH/],
    [
      "a stated program",
      { "sixphase.yaml": "checks: [cd app && A=1 bats test]" },
      /problem program: bats is not on PATH/,
    ],
    ["pytest", { "sixphase.yaml": "checks: [python3 -m pytest]" }, /problem program: python3 has no pytest/],
  ])("notices that %s is missing", { tags: "exhaustive" }, async (_name, files, finding) => {
    const PATH = pathWith(["bwrap"], { python3: "exit 1" });
    expect(await doctor(repoWith(files), [], { PATH })).toEqual({
      code: 1,
      lines: expect.stringMatching(finding),
    });
  });

  test("and a run then blames no sixphase.yaml", async () => {
    const { stdout } = await cli(
      ["run", "x", "--json"],
      environment(model, { PATH: pathWith(["bwrap"]) }),
      repoWith(PNPM),
    );
    expect(JSON.parse(stdout)).toMatchObject({ stop_reason: "workspace_error", cost_usd: 0 });
    expect(stdout).toContain("pnpm");
    expect(stdout).not.toContain("sixphase.yaml");
  });

  test("--checks falls back on the machine's pytest where Python's own environment cannot be made", async () => {
    const PATH = `${pathWith([], { python3: '[ "$2" = pytest ]' })}:${process.env.PATH}`;
    const repo = repoWith({ "pyproject.toml": '[project]\nname = "a"', "test_a.py": "def test_a(): pass" });
    expect(await doctor(repo, ["--checks"], { PATH })).toEqual({
      code: 0,
      lines: expect.stringMatching(/warning setup: The python project.*ok check: python3 -m pytest/s),
    });
  });

  test("names a submodule that is not checked out", async () => {
    const repo = repoWith({ ...BUGGY, ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\n' });
    git(repo, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
    git(repo, "commit", "-qm", "Add a submodule");
    expect((await doctor(repo)).lines).toMatch(
      /warning repository: The submodule lib is not checked out.*--init/,
    );
  });

  test.skipIf(process.platform !== "linux")("names the remedy where bubblewrap is blocked", async () => {
    const PATH = pathWith([], { bwrap: "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1" });
    const { lines } = await doctor(repoWith(BUGGY), [], { PATH, SIXPHASE_SANDBOX: "" });
    expect(lines).toMatch(/uid map.*apparmor_restrict_unprivileged_userns=0.*seccomp=unconfined/);
  });

  test("runs setup and the checks only with --checks, and calls no model", async () => {
    const repo = repoWith({
      "sixphase.yaml": "setup: touch made\nchecks: [test -f made, echo broken; exit 3]",
    });
    expect((await doctor(repo)).code).toBe(0);
    const { code, lines } = await doctor(repo, ["--checks"]);
    expect(code).toBe(1);
    expect(lines).toMatch(
      /ok setup: touch made .*\nok check: test -f made .*\nproblem check: FAILED: .* code 3\nbroken\n/,
    );
    expect(git(repo, "status", "--short")).toBe("");
  });

  test.each([
    [
      "there are no checks",
      { "a.txt": "" },
      /no check that can run.*Commit this as sixphase\.yaml.*checks:/s,
    ],
    [
      "only its CI knows the tests",
      { ".github/workflows/ci.yml": "jobs: { a: { steps: [{ run: ./test.sh --all }] } }" },
      /how its CI runs the tests.*checks:\n +- \.\/test\.sh --all/s,
    ],
    [
      "setup fails",
      { "sixphase.yaml": "setup: frobnicate" },
      /problem setup: .*frobnicate is not installed/s,
    ],
    [
      "the tests need a build",
      { "package.json": '{"scripts": {"build": "true", "test": "node dist/a.js"}}' },
      /checks:\n +- npm run build\n +- npm test/,
    ],
  ])("--checks says what to write if %s", { tags: "exhaustive" }, async (_name, files, advice) => {
    expect(await doctor(repoWith(files), ["--checks"])).toEqual({
      code: 1,
      lines: expect.stringMatching(advice),
    });
  });
});
