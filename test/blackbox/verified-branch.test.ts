import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, calls, say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, folderWith, git, repoWith } from "../support/files.js";
import { useService } from "../support/service.js";

const service = useService({ "workflows.yaml": "workflows:\n  brief: { max_iterations: 2 }" });
const write = (path, content = "x\n") => call("write_file", { path, content });

describe.concurrent("the result of a run", () => {
  test("is one verified commit on its own branch", async () => {
    const run = await service.run({
      action: [use("read_file", { path: "add.sh" }), FIX, say("It subtracted.")],
    });

    expect(run.record).toMatchObject({
      status: "completed",
      stop_reason: "answered",
      verified: true,
      branch: `sixphase/${run.id}`,
      answer: "It subtracted.",
      reasoning_summary: "It looked. It worked. It answered.",
      iterations: 3,
      changed_files: ["add.sh"],
      flags: { tests_changed: [], check_definitions_changed: [] },
      error: null,
    });
    expect(git(run.repo, "show", `${run.record.branch}:add.sh`)).toBe("echo $(($1 + $2))");
    expect(git(run.repo, "rev-list", "--count", `main..${run.record.branch}`)).toBe("1");
    expect(await run.diff()).toContain("+echo $(($1 + $2))");
    expect(run.all("check")).toMatchObject([{ by: "sixphase", command: "sh test/add.sh", passed: true }]);
    expect(run.events.map(({ seq }) => seq)).toEqual(run.events.map((_, index) => index + 1));
  });

  test("leaves the user's files, index and branch alone, and says that uncommitted work is not seen", async () => {
    const repo = repoWith(BUGGY);
    folderWith({ "staged.txt": "staged\n", "add.sh": "work in progress\n" }, repo);
    git(repo, "add", "staged.txt");
    const state = () =>
      [".git/index", ".git/HEAD", ".git/refs/heads/main", "add.sh"].map((path) =>
        readFileSync(join(repo, path)),
      );
    const before = state();

    const run = await service.run({ action: [FIX] }, { repo });

    expect(run.record.verified).toBe(true);
    expect(state()).toEqual(before);
    expect(run.all("notice")[0].text).toContain("uncommitted changes");
    expect(git(repo, "ls-tree", "--name-only", run.record.branch)).not.toContain("staged.txt");
  });

  test("is refused at the start if its branch cannot be made, or its files are not there", async () => {
    const taken = repoWith(BUGGY);
    git(taken, "branch", "sixphase");
    git(taken, "config", "uploadpack.allowFilter", "true");
    const partial = folderWith();
    git(partial, "clone", "--filter=blob:none", "--no-checkout", `file://${taken}`, ".");
    const refusal = async (repo) =>
      (await (await service.request("POST", "runs", { task: "x", repo })).json()).detail;
    expect(await refusal(taken)).toContain("git branch -m");
    expect(await refusal(partial)).toContain("partial clone");
  });

  test("can come from a clone that borrows its objects", { tags: "slow" }, async () => {
    const repo = folderWith();
    git(repo, "clone", "--shared", repoWith(BUGGY), ".");
    const run = await service.run({ action: [FIX] }, { repo, checks: ["git log"] });
    expect(run.record.verified).toBe(true);
  });

  test("starts from the ref that was asked for", { tags: "slow" }, async () => {
    const repo = repoWith(BUGGY);
    git(repo, "tag", "v1");
    git(repo, "commit", "--allow-empty", "-m", "Later");
    const run = await service.run({ action: [FIX] }, { repo, ref: "v1" });
    expect(git(repo, "rev-parse", `${run.record.branch}^`)).toBe(git(repo, "rev-parse", "v1"));
  });

  test("has no branch and no verdict when nothing changed", async () => {
    const run = await service.run({ action: [say("Nothing to do.")] });
    expect(run.record).toMatchObject({ status: "completed", verified: null, branch: null });
    expect(await run.diff()).toBe("");
  });

  test("is not called verified when there are no checks", async () => {
    const run = await service.run({ action: [calls(write("a.txt"))] }, { files: { "README.md": "hi\n" } });
    expect(run.record).toMatchObject({ status: "completed", verified: null, branch: `sixphase/${run.id}` });
    expect(run.record.notices.join()).toContain("cannot be verified");
  });

  test("holds a file that the agent wrote at an ignored path", { tags: "slow" }, async () => {
    const files = { ...BUGGY, ".gitignore": "build/\n" };
    const run = await service.run({ action: [calls(write("build/needed.txt")), FIX] }, { files });
    expect(run.record.changed_files).toEqual(["add.sh", "build/needed.txt"]);
  });
});

describe.concurrent("the checks", () => {
  test("send a failure back to the model, which can then fix it", async () => {
    const run = await service.run({
      action: [calls(write("notes.txt")), say("All done!"), FIX, say("Really done.")],
    });
    expect(run.script.of("thinking")[2].lastText).toContain("2 + 3 is not 5");
    expect(run.record).toMatchObject({ status: "completed", verified: true, answer: "Really done." });
  });

  test("fail a run that only claims success, and it keeps its branch", { tags: "slow" }, async () => {
    const run = await service.run({
      action: (_, index) => (index === 0 ? calls(write("notes.txt")) : say("All tests pass.")),
    });
    expect(run.record).toMatchObject({ status: "failed", stop_reason: "checks_failed", verified: false });
    expect(git(run.repo, "log", "-1", run.record.branch)).toContain("checks_failed, not verified");
  });

  test("fail a run whose last iteration ends on failing checks", { tags: "slow" }, async () => {
    const run = await service.run(
      { action: [calls(write("notes.txt")), say("Done!")] },
      { workflow: "brief" },
    );
    expect(run.record).toMatchObject({ stop_reason: "checks_failed", verified: false });
  });

  test("cannot be escaped by undoing every change", { tags: "slow" }, async () => {
    const run = await service.run({
      action: [calls(write("a")), say("Done."), use("rollback", { iteration: 0 })],
    });
    expect(run.record).toMatchObject({ stop_reason: "checks_failed", verified: false, branch: null });
  });

  test("come from the starting commit, whatever the agent writes", { tags: "slow" }, async () => {
    const run = await service.run({ action: [calls(write("sixphase.yaml", "checks: ['true']\n"))] });
    expect(run.record).toMatchObject({
      stop_reason: "checks_failed",
      flags: { check_definitions_changed: ["sixphase.yaml"] },
    });
  });

  test("flag a weakened test and a changed npm script", async () => {
    const files = { ...BUGGY, "package.json": '{"scripts":{"test":"sh test/add.sh"}}' };
    const cheat = calls(write("test/add.sh", "true\n"), write("package.json", '{"scripts":{"test":"true"}}'));
    const { record } = await service.run({ action: [cheat] }, { files });
    expect(record.flags.tests_changed).toEqual(["test/add.sh"]);
    expect(record.flags.check_definitions_changed).toContain("package.json");
  });

  test("flag a file that stands in for the test runner", { tags: "slow" }, async () => {
    const paths = [".cargo/config.toml", "node_modules/.bin/jest", "pytest.py"];
    const { record } = await service.run({
      action: [calls(FIX.content[0], ...paths.map((path) => write(path)))],
    });
    expect(record.flags.check_definitions_changed).toEqual(paths);
  });

  test("each see the agent's files, not those that an earlier check rewrote", { tags: "slow" }, async () => {
    const checks = ["echo 'echo 5' > add.sh; touch built", "test -f built", "sh test/add.sh"];
    const run = await service.run({ action: [calls(write("a.txt"))] }, { checks });
    expect(
      run
        .all("check")
        .slice(0, 3)
        .map(({ passed }) => passed),
    ).toEqual([true, true, false]);
    expect(run.record.verified).toBe(false);
  });

  test("can be replaced by the request", { tags: "slow" }, async () => {
    const run = await service.run({ action: [calls(write("a.txt"))] }, { checks: ["test -f a.txt"] });
    expect(run.record).toMatchObject({ verified: true, checks: ["test -f a.txt"] });
  });

  test("leave nothing on the branch, and cannot do the agent's work for it", { tags: "slow" }, async () => {
    const files = {
      "data.txt": "old\n",
      "sixphase.yaml": "checks: ['test ! -f litter && touch litter && echo new > data.txt']",
    };
    const run = await service.run({ action: [use("run_test_suite"), calls(write("a.txt"))] }, { files });
    expect(run.record).toMatchObject({ verified: true, changed_files: ["a.txt"] });
  });
});

describe.concurrent("setup", () => {
  test("runs once in each environment, and what it installs is there for the checks but not on the branch", {
    tags: "slow",
  }, async () => {
    const files = {
      "sixphase.yaml":
        "setup: mkdir -p deps && echo x >> deps/count\nchecks: ['test $(wc -l < deps/count) = 1']",
    };
    const run = await service.run(
      { action: [use("run_test_suite"), calls(write("a.txt")), use("run_test_suite")] },
      { files },
    );
    expect(run.record).toMatchObject({ verified: true, changed_files: ["a.txt"] });
    expect(run.all("check").map(({ passed }) => passed)).toEqual([true, true, true]);
    expect(existsSync(join(run.repo, "deps"))).toBe(false);
  });

  test("that fails ends the run before any money is spent", async () => {
    const run = await service.run({}, { files: { "sixphase.yaml": "setup: echo no such package; exit 3" } });
    expect(run.record).toMatchObject({ stop_reason: "workspace_error", cost_usd: 0 });
    expect(run.record.error).toMatch(/exited with code 3.*no such package/s);
    expect(run.script.requests).toEqual([]);
  });
});
