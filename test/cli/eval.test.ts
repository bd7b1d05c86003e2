// @module-tag slow

import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { call, calls, hanging, json } from "../stand-in/replies.js";
import { CANARY, HIDDEN, sumTask } from "../support/evaluation.js";
import { BUGGY, FIX, folderWith, git, repoWith } from "../support/files.js";
import { startGitServer } from "../support/git-server.js";
import { cli, environment, PROJECT, startCli, until } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();
const TOKEN = "token-for-tests-only";
const server = await startGitServer({ token: TOKEN });
const jsonLines = (path) => readFileSync(path, "utf8").trim().split("\n").map(JSON.parse);

describe.concurrent("sixphase eval", () => {
  test("runs the starter suite by name, prints a table, and is pruned with its runs", async () => {
    const [{ task, solution }] = parse(readFileSync(join(PROJECT, "suites/starter.yaml"), "utf8")).tasks;
    const edits = Object.entries(solution).map(([path, content]) => call("write_file", { path, content }));
    Object.assign(model.script({ action: calls(...edits) }), { marker: task });
    const env = environment(model);
    const only = ["--only", "last-page", "--only", "month-ends", "--variant", "single-shot"];
    const { code, stdout, stderr } = await cli(["eval", "starter", ...only], env);

    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/single-shot +1\/2 +50% +9% to 91% +\$0\.\d+ +\d+\.\d s +1\.0/);
    expect(stderr).toMatch(/month-ends, single-shot: failed/);
    const [id] = stdout.match(/eval-\w+/);
    expect((await cli(["eval"], env)).stdout).toContain(`${id}  completed`);
    expect((await cli(["show", id], env)).stdout).toBe(stdout);

    expect((await cli(["prune", "--older-than", "0"], env)).stdout).toContain("Removed 4 finished runs");
    expect((await cli(["show", id], env)).stderr).toContain("There is no evaluation");
    expect(readdirSync(join(env.SIXPHASE_HOME, "snapshots"))).toEqual([]);
  });

  test("grades a workflow's output with no repository, and needs a sandbox only for a command", async () => {
    const script = model.script({ action: json({ city: "Oslo" }) });
    const output_schema = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
    const config = folderWith({
      "workflows.yaml": stringify({ workflows: { researcher: { output_schema } } }),
    });
    const task = `Where? ${script.marker}`;
    const tasks = [
      { id: "right", task, attachments: ["letter.txt"], expected: { city: "Oslo" } },
      { id: "wrong", task, attachments: { "note.txt": "From the west" }, expected: { city: CANARY } },
    ];
    const suite = { workflow: "researcher", variants: ["single-shot"], tasks };
    const folder = folderWith({
      "suite.yaml": stringify(suite),
      "checked.yaml": stringify({ ...suite, hidden_checks: ["true"] }),
      "letter.txt": "From the east",
    });
    const broken = folderWith({ bwrap: { content: "#!/bin/sh\nexit 1", mode: 0o755 } });
    const PATH = `${broken}:${process.env.PATH}`;
    const env = environment(model, { SIXPHASE_CONFIG: config, SIXPHASE_SANDBOX: undefined, PATH });
    const { code, stdout, stderr } = await cli(["eval", "suite.yaml"], env, folder);

    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/single-shot +1\/2 +50%/);
    expect(stderr).toContain(`output.city is "Oslo", and should be "${CANARY}".`);
    const sent = script.requests.map(({ raw }) => raw).join();
    expect(["From the east", "From the west", CANARY].filter((text) => sent.includes(text))).toEqual([
      "From the east",
      "From the west",
    ]);
    if (process.platform === "linux")
      expect((await cli(["eval", "checked.yaml"], env, folder)).stderr).toContain("There is no sandbox");
  });

  test.for([
    ["SIGKILL", () => ["eval", "suite.yaml"]],
    ["SIGINT", (id) => ["resume", id]],
  ])(
    "carries on after %s with no finished trial run again",
    { tags: "exhaustive" },
    async ([signal, carryOn]) => {
      const first = model.script({ action: FIX });
      const second = model.script({ action: [hanging, FIX] });
      const inFolders = { files: "start", hidden_files: "hidden" };
      const tasks = [sumTask("first", first, inFolders), sumTask("second", second)];
      const folder = folderWith({ "suite.yaml": stringify({ variants: ["single-shot"], tasks }) });
      folderWith(BUGGY, join(folder, "start"));
      folderWith(HIDDEN, join(folder, "hidden"));
      const env = environment(model);

      const running = startCli(["eval", "suite.yaml", "--parallel", "1"], env, folder);
      const [id] = await running.printed(/eval-\w+/);
      await until(() => second.requests.length);
      expect((await cli(["prune", "--older-than", "0"], env)).stdout).toContain("Removed 0");
      await running.kill(signal);
      // As on another machine, which has only the store.
      for (const cache of ["snapshots", "workspaces"])
        rmSync(join(env.SIXPHASE_HOME, cache), { recursive: true });

      const { code, stdout, stderr } = await cli([...carryOn(id), "--json"], env, folder);
      expect(code, stderr).toBe(0);
      expect(JSON.parse(stdout)).toMatchObject({ id, status: "completed", results: [{ passed: 2 }] });
      expect([first.requests.length, second.requests.length]).toEqual([1, 2]);
    },
  );

  function sweBench(path, rows) {
    const repo = repoWith(BUGGY);
    const base_commit = git(repo, "rev-parse", "HEAD");
    folderWith(HIDDEN, repo);
    git(repo, "add", "-A");
    git(repo, "commit", "-qm", "Add the test");
    server.host(repo, path);
    const lines = Object.entries(rows).map(([instance_id, { action, ...more }]) => ({
      instance_id,
      repo: path,
      base_commit,
      problem_statement: `It subtracts. ${model.script({ action }).marker}`,
      test_patch: git(repo, "diff", base_commit),
      hints_text: CANARY,
      FAIL_TO_PASS: '["test/hidden.sh"]',
      PASS_TO_PASS: '["add.sh"]',
      ...more,
    }));
    const folder = folderWith({
      "tasks.jsonl": lines.map((line) => `${JSON.stringify(line)}\n`).join(""),
      "service.yaml": `remotes: { "${server.url}": { token_env: SIXPHASE_GIT_TOKEN } }\n`,
    });
    const env = environment(model, { SIXPHASE_CONFIG: folder, SIXPHASE_GIT_TOKEN: TOKEN });
    const options = ["--repos", server.url, "--variant", "single-shot"];
    return { repo, base_commit, folder, env, command: ["eval", "tasks.jsonl", ...options] };
  }

  test("writes SWE-bench predictions that apply, and calls the tasks ungraded", async () => {
    const rows = { "acme__sums-1": { action: FIX }, "acme__sums-2": {} };
    const { repo, base_commit, folder, env, command } = sweBench("acme/sums", rows);
    const { code, stdout, stderr } = await cli(command, env, folder);
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/single-shot +0\/0 +- +- .*2 ungraded/);

    const writing = ["eval", stdout.match(/eval-\w+/)[0], "--predictions", "out"];
    await cli(writing, { ...env, ANTHROPIC_API_KEY: "" }, folder);
    const [fixed, untouched] = jsonLines(join(folder, "out/single-shot.jsonl"));
    expect(untouched).toEqual({
      instance_id: "acme__sums-2",
      model_name_or_path: "sixphase-single-shot",
      model_patch: "",
    });
    git(repo, "checkout", "-q", base_commit);
    git(repo, "apply", join(folderWith({ patch: fixed.model_patch }), "patch"));
    expect(readFileSync(join(repo, "add.sh"), "utf8")).toContain("$1 + $2");
  });

  test("grades SWE-bench tasks with a test command, unless their tests cannot run here", {
    tags: "exhaustive",
  }, async () => {
    const { folder, env, command } = sweBench("acme/graded", {
      fixed: { action: FIX, PASS_TO_PASS: ["/dev/null"] },
      untouched: { PASS_TO_PASS: ["/dev/null"] },
      "needs-packages": { action: FIX, PASS_TO_PASS: '["not-installed.sh"]' },
      "cut-name": { action: FIX, FAIL_TO_PASS: ["test_sum[40"], PASS_TO_PASS: ["/dev/null"] },
      "no-such-commit": { base_commit: "1".repeat(40) },
    });
    const { code, stdout } = await cli(
      [...command, "--test-command", "sh -c 'for test; do sh $test || exit; done' runner", "--json"],
      env,
      folder,
    );
    const { trials, results } = JSON.parse(stdout);
    expect(trials.map(({ status }) => status)).toEqual(["passed", "failed", "ungraded", "ungraded", "error"]);
    expect(results).toMatchObject([{ pass_rate: 0.5, ungraded: 2, errors: 1 }]);
    expect(code).toBe(1);
  });

  test.for([
    [["nothing.yaml"], /There is no file/],
    [["typo.yaml"], /typo.yaml:3: tasks.0.hiden_checks: unknown key. Did you mean "hidden_checks"/],
    [["broken.jsonl"], /broken.jsonl:2: repo: is required/],
    [["starter", "--only", "last-pag"], /Did you mean "last-page"/],
    [["starter", "--variant", "low,medium"], /Choose from: single-shot/],
    [["starter", "--workflow", "researcher"], /cannot change files/],
  ])("explains what is wrong with %j", async ([args, message]) => {
    const folder = folderWith({
      "typo.yaml": "tasks:\n  - id: a\n    hiden_checks: []\n",
      "broken.jsonl": '\n{"instance_id": "a"}\n',
    });
    const env = environment(model);
    expect(await cli(["eval", ...args], env, folder)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
    expect(existsSync(join(env.SIXPHASE_HOME, "evaluations"))).toBe(false);
  });
});
