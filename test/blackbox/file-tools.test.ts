import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, calls, held, use } from "../stand-in/replies.js";
import { featureProject, history, runBatch } from "../support/features.js";
import { folderWith, git, repoWith } from "../support/files.js";
import { until } from "../support/process.js";
import { useService } from "../support/service.js";

const service = useService({
  "workflows.yaml": "defaults: { thinking_level: off }",
  "guardrails.yaml": "output: { rules: { no_names: { pattern: Voldemort } } }",
});

const remove = (path) => call("delete_file", { path });
const move = (from, to) => call("move_file", { from, to });
const write = (path, content) => call("write_file", { path, content });
const read = (path) => call("read_file", { path });
const runCalls = (files, ...each) =>
  service.run({ action: each.map((one) => calls(...[one].flat())) }, { files, checks: [] });
const tree = (run) => git(run.repo, "ls-tree", "-r", "--name-only", run.record.branch).split("\n");
const onBranch = (run, path) => git(run.repo, "show", `${run.record.branch}:${path}`);

describe.concurrent("delete_file and move_file", () => {
  test("work on files and folders, and keep modes", async () => {
    const files = {
      "a.txt": "a",
      "old/x": "x",
      "old/deep/y": "y",
      "bin/run": { content: "#", mode: 0o755 },
      "Readme.md": "r",
      "Lib/z": "z",
    };
    const run = await runCalls(files, [
      remove("old/"),
      move("bin", "tools/bin"),
      move("a.txt", "b.txt"),
      move("Readme.md", "README.md"),
      move("Lib", "lib"),
    ]);
    expect(run.outputs.slice(0, 3)).toEqual([
      "Deleted old (2 files).",
      "Moved bin (1 file) to tools/bin.",
      "Moved a.txt to b.txt.",
    ]);
    expect(tree(run)).toEqual(["README.md", "b.txt", "lib/z", "tools/bin/run"]);
    expect(git(run.repo, "ls-tree", run.record.branch, "tools/bin/run")).toMatch(/^100755/);
    expect(run.all("checkpoint")).toHaveLength(1);
  });

  test("let a file and a folder take each other's place in one reply", { tags: "slow" }, async () => {
    const run = await runCalls({ a: "a", "b/x": "x" }, [
      remove("a"),
      write("a/new", "1"),
      remove("b"),
      write("b", "2"),
      move("a/new", "c"),
    ]);
    expect(tree(run)).toEqual(["b", "c"]);
  });

  test("act on a symlink, never on its target", { tags: "slow" }, async () => {
    const outside = folderWith({ kept: "kept" });
    const files = {
      "real/a": "a",
      inner: { link: "real" },
      door: { link: outside },
      other: { link: "real/a" },
    };
    const run = await runCalls(files, remove("door/kept"), move("real/a", "door/a"), [
      remove("inner/"),
      remove("door"),
      move("other", "renamed"),
    ]);
    expect(run.all("denied").map(({ layer }) => layer)).toEqual(["validation", "validation"]);
    expect(tree(run)).toEqual(["real/a", "renamed"]);
    expect(git(run.repo, "ls-tree", run.record.branch, "renamed")).toMatch(/^120000/);
    expect(existsSync(join(outside, "kept"))).toBe(true);
  });

  test("say why they refuse, and then have changed nothing", { tags: "slow" }, async () => {
    const files = {
      ".gitignore": "deps/\n",
      "sixphase.yaml": "setup: mkdir deps && touch deps/a",
      a: "a",
      b: "b",
      "dir/a": "",
      "conf/a": "",
      "conf/.env": "X=1",
    };
    const refusals = [
      [remove("."), "root"],
      [remove("dir/.."), "root"],
      [remove(".git"), ".git"],
      [remove("../x"), "outside"],
      [remove("nothing"), "does not exist"],
      [remove("deps"), "Git ignores deps"],
      [remove("conf"), "conf/.env is a protected file"],
      [move("conf", "other"), "protected"],
      [move("a", ".env"), "protected"],
      [move("a", "b"), "b already exists"],
      [move("a", "dir"), "give dir/a"],
      [move("a", "new/"), "such as new/a"],
      [move("a", "./a"), "already there"],
      [move("dir", "dir/sub"), "into itself"],
      [move("a", "b/c/d"), "b is not a folder"],
      [move("dir", "deps"), "deps/a already exists"],
      [move("a", "x".repeat(300)), "too long"],
    ];
    const run = await runCalls(files, ...refusals.map(([one]) => one));
    expect(run.outputs).toEqual(refusals.map(([, words]) => expect.stringContaining(words)));
    expect(run.record.branch).toBeNull();
  });

  test("leave a submodule alone", { tags: "slow" }, async () => {
    const repo = repoWith({ "vendor/a": "a" });
    git(repo, "update-index", "--add", "--cacheinfo", `160000,${git(repo, "rev-parse", "HEAD")},vendor/sub`);
    git(repo, "commit", "-qm", "Add a submodule");
    const action = [remove("vendor"), move("vendor", "v"), move("vendor/a", "vendor/sub/a")].map((one) =>
      calls(one),
    );
    const run = await service.run({ action }, { repo, checks: [] });
    expect(run.outputs).toEqual(action.map(() => expect.stringContaining("is a submodule")));
  });

  test("do not make a later write look stale", { tags: "slow" }, async () => {
    const files = { a: "a", b: "b", c: "c", d: "d" };
    const run = await runCalls(
      files,
      ["a", "b", "c"].map(read),
      [remove("b"), move("a", "b"), write("b", "1"), remove("c")],
      move("d", "c"),
      [write("c", "2"), write("a", "3")],
    );
    expect(run.all("denied")).toEqual([]);
    expect(tree(run).map((path) => onBranch(run, path))).toEqual(["3", "1", "2"]);
  });
});

describe.concurrent("edit_file", () => {
  const edit = (old_text, new_text, more) => call("edit_file", { path: "a", old_text, new_text, ...more });

  test("replaces every occurrence if told to", async () => {
    const run = await runCalls(
      { a: "xx x\r\ny\r\nx\r\n" },
      edit("x", "z"),
      edit("x", "x\n$&", { replace_all: true }),
    );
    expect(run.outputs[0]).toContain("replace_all");
    expect(run.outputs[1]).toMatch(/^Replaced 4 occurrences in a at lines 1, 3\./);
    expect(onBranch(run, "a")).toBe("x\r\n$&x\r\n$& x\r\n$&\r\ny\r\nx\r\n$&");
  });

  test("names characters that only look the same", async () => {
    const a = "first\nprice:\u00a010\nsay(“hi”)\nzero\u200bwidth\nif x:\n\treturn\n";
    const wanted = ["price: 10", 'say("hi")', "zerowidth", "if x:\n    return"];
    const { outputs } = await runCalls({ a }, ...wanted.map((text) => edit(text, "")));
    expect(outputs).toEqual(
      [
        "Line 2 has U+00A0 (no-break space) where old_text has U+0020 (space).",
        'Line 3 has U+201C (left curly double quote) where old_text has U+0022 (").',
        "Line 4 has U+200B (zero-width space) where old_text has nothing.",
        "Line 6 has U+0009 (tab) where old_text has 4 × U+0020 (space).",
      ].map((words) => expect.stringContaining(words)),
    );
  });
});

test("a login that works only on one machine is no secret", async () => {
  const azurite = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";
  const url = (host) => `DATABASE_URL: ${"postgres"}://shop:devpass1@${host}/shop\n`;
  const allowed = [url("db"), url("shop_db:5432"), url("host.docker.internal"), `AccountKey=${azurite};`];
  const refused = [url("db.acme-shop.io"), url("10.1.2.3"), `AccountKey=${azurite.replace("Eby8", "Qx71")};`];
  const run = await runCalls(
    {},
    ...[...allowed, ...refused].map((text, index) => write(`${index}.yaml`, text)),
  );
  expect(run.all("tool_result").map(({ is_error }) => is_error)).toEqual([
    ...allowed.map(() => false),
    ...refused.map(() => true),
  ]);
});

describe.concurrent("report_blocked", () => {
  const blocked = (reason) => call("report_blocked", { reason });

  test("ends the run as failed, keeps the branch, and skips the rest of the reply", async () => {
    const reply = held(
      calls(write("before", ""), blocked("It needs a licence key."), read("before"), write("after", "")),
    );
    const run = await service.start({ action: [reply] });
    await reply.requested;
    await run.post("messages", { text: "One more thing" });
    reply.release();
    await run.finished();
    expect(run.record).toMatchObject({
      status: "failed",
      stop_reason: "blocked",
      error: "It needs a licence key.",
      verified: false,
      changed_files: ["before"],
      unread_messages: ["One more thing"],
    });
    expect(tree(run)).toContain("before");
    expect(run.outputs.slice(2)).toEqual([
      expect.stringMatching(/^Skipped/),
      expect.stringMatching(/^Skipped/),
    ]);
    expect(run.script.of("action")).toHaveLength(1);

    service.model.scriptAfter(run.script, {});
    const { id } = await (await run.post("fork", { message: "Here is the key." })).json();
    expect(await until(async () => (await service.get(`runs/${id}`)).stop_reason)).toBe("checks_failed");
  });

  test("passes its reason through the output rules", { tags: "slow" }, async () => {
    const { record } = await runCalls({}, blocked("Voldemort has the key."));
    expect(record.stop_reason).toBe("guardrail");
    expect(record.error).not.toContain("Voldemort");
  });

  test("uses up an attempt at a feature, and tells the next one why", { tags: "slow" }, async () => {
    const coder = (_, attempt) => (attempt === 1 ? calls(blocked("The schema is missing.")) : undefined);
    const { repo, requestsOf } = featureProject(service.model, [{ id: "a" }], { coder });
    const { features } = await runBatch(service, { repo });
    expect(history(features[0])).toEqual(["off blocked", "low accepted"]);
    expect(requestsOf("coder", "a").at(-1).text).toContain("The schema is missing.");
  });

  test("is not for the critic", { tags: "slow" }, async () => {
    const run = await service.run(
      { action: [use("report_blocked", { reason: "No." })] },
      { workflow: "critic" },
    );
    expect(run.all("denied")).toMatchObject([{ layer: "schema" }]);
  });
});
