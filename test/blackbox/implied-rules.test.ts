import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, calls } from "../stand-in/replies.js";
import { featureProject, runBatch } from "../support/features.js";
import { until } from "../support/process.js";
import { hasSandbox } from "../support/sandbox.js";
import { useService } from "../support/service.js";

const service = useService({
  "record.sh": "cat >> seen.jsonl; echo >> seen.jsonl",
  "guard.sh": "if grep -q '\"path\":\"private/'; then echo 'Not that file' >&2; exit 2; fi",
  "workflows.yaml": `
defaults: { thinking_level: off }
workflows:
  coder: { approvals: { deny: ["read_file(private/*)"] } }
  ruled:
    approvals:
      allow: [write_file]
      deny: ["write_file(w/*)", "edit_file(e/*)", "delete_file(d/*.md)", "read_file(private/*)", "search_files(unsearched/*)", "list_files(unlisted/*)"]
  asking: { approvals: { ask: ["write_file(w/*)", "read_file(private/*)"] } }
  recorded: { hooks: { before_tool: [{ command: sh record.sh, tools: [write_file, edit_file] }] } }
  edit-hook: { hooks: { before_tool: [{ command: sh guard.sh, tools: [edit_file] }] } }
  read-hook: { hooks: { before_tool: [{ command: sh guard.sh, tools: [read_file] }] } }
  limited: { permissions: { shell_exec: sandbox }, approvals: { deny: ["run_command(git push*)"] } }
  online: { permissions: { shell_exec: sandbox }, sandbox: { network: true } }
`,
});

const files = {
  a: "word",
  "w/a": "",
  "e/a": "",
  "d/a.md": "",
  "private/plan.txt": "word\nCLASSIFIED\n",
  "unsearched/a": "word",
  "unlisted/hidden-name": "",
  alias: { link: "w" },
};
const remove = (path) => call("delete_file", { path });
const move = (from, to) => call("move_file", { from, to });
const search = (query, path) => call("search_files", { query, path });
const edit = (old_text) => call("edit_file", { path: "private/plan.txt", old_text, new_text: "new" });
const start = (workflow, each, more) =>
  service.start({ action: each.map((one) => calls(one)) }, { workflow, files, checks: [], ...more });
const runCalls = async (...args) => (await start(...args)).finished();
const sent = (run) => run.script.requests.map(({ raw }) => raw).join();
const waiting = (run) => until(async () => (await run.refresh()).record.pending_approvals[0]);

describe.concurrent("a rule for an older tool", () => {
  test("stops a deletion, and a move from or to the path", async () => {
    const attempts = [
      remove("w/a"),
      remove("e"),
      remove("alias/a"),
      remove("d"),
      move("w", "x"),
      move("a", "e/b"),
      move("private", "public"),
      search("word", "private"),
      search("word", "private/plan.txt"),
    ];
    const run = await runCalls("ruled", attempts);
    expect(run.all("denied").map(({ layer }) => layer)).toEqual(attempts.map(() => "approval"));
    expect(run.outputs[1]).toContain("e/a");
    expect(run.record.branch).toBeNull();
  });

  test("asks once for a folder", { tags: "slow" }, async () => {
    const run = await start("asking", [remove("w")]);
    const pending = await waiting(run);
    expect(pending).toMatchObject({
      tool: "delete_file",
      reason: expect.stringContaining("write_file(w/*)"),
    });
    await run.post(`approvals/${pending.id}`, { decision: "approve" });
    expect((await run.finished()).record.changed_files).toEqual(["w/a"]);
  });

  test("keeps a file's text and name out of other tools' results", { tags: "slow" }, async () => {
    const run = await runCalls("ruled", [
      search("word"),
      search("CLASS"),
      search("absent"),
      edit("CLASS1FIED"),
      edit("word"),
      call("list_files"),
      call("read_file", { path: "hidden-nam" }),
    ]);
    expect(run.outputs[0]).toBe("a:1:word\n[The operator's rules withhold 2 files here.]");
    expect(run.outputs[1]).toBe(run.outputs[2]);
    expect(run.outputs[1]).not.toContain("No matches.");
    expect(run.outputs[5]).toContain("withhold 1 file");
    expect(sent(run)).not.toMatch(/CLASSIFIED|hidden-name/);
  });

  test("keeps a spec file from the critique", { tags: "slow" }, async () => {
    const more = { thinking_level: "high", files: { ...files, "sixphase.yaml": "spec: [private]" } };
    const run = await runCalls("ruled", [], more);
    expect(run.script.of("critique")).toHaveLength(1);
    expect(sent(run)).not.toMatch(/CLASSIFIED|hidden-name/);
  });

  test("keeps a deleted file's text from the critic", { tags: "slow" }, async () => {
    const coder = () => calls(remove("private"), call("write_file", { path: "x.txt", content: "ok\n" }));
    const { repo, requestsOf } = featureProject(service.model, [{ id: "x" }], { coder, files });
    await runBatch(service, { repo });
    const [{ text }] = requestsOf("critic", "x");
    expect(text).toMatch(/private\/plan.txt.*withhold.*\+ok/s);
    expect(text).not.toContain("CLASSIFIED");
  });

  test("lets a search show what a person has approved, and no more", { tags: "slow" }, async () => {
    const run = await start("asking", [search("CLASS", "private"), search("CLASS")]);
    await run.post(`approvals/${(await waiting(run)).id}`, { decision: "approve" });
    expect((await run.finished()).outputs).toEqual([
      "private/plan.txt:2:CLASSIFIED",
      expect.stringMatching(/^Nothing.*withhold 1 file/s),
    ]);
  });
});

describe.concurrent("a hook for an older tool", () => {
  test("runs once for each path", async () => {
    await runCalls("recorded", [move("w", "x")]);
    const seen = readFileSync(join(service.configFolder, "seen.jsonl"), "utf8").trim().split("\n");
    expect(seen.map((line) => JSON.parse(line))).toMatchObject(
      ["w/a", "x/a"].map((path) => ({
        tool_name: "write_file",
        tool_input: { path },
        implied_by: "move_file",
      })),
    );
  });

  test("on edit_file stops a deletion and a move", { tags: "slow" }, async () => {
    const run = await runCalls("edit-hook", [remove("private"), move("a", "private/a"), remove("a")]);
    expect(run.all("denied").map(({ layer }) => layer)).toEqual(["hook", "hook"]);
    expect(run.record.changed_files).toEqual(["a"]);
  });

  test("on read_file stops a move, a search and an edit's view of the file", { tags: "slow" }, async () => {
    const run = await runCalls("read-hook", [
      move("private", "public"),
      search("CLASS", "private/plan.txt"),
      search("CLASS"),
      search("absent"),
      search("word"),
      edit("CLASS1FIED"),
      edit("word"),
    ]);
    expect(run.all("denied").map(({ layer }) => layer)).toEqual(["hook", "hook"]);
    expect(run.outputs[2]).toBe(run.outputs[3]);
    expect(run.outputs[4]).toMatch(/^a:1:word\nunsearched/);
    expect(sent(run)).not.toContain("CLASSIFIED");
  });
});

describe.concurrent.runIf(hasSandbox)("shell_exec: sandbox", () => {
  const command = (text) => call("run_command", { command: text });
  const loop = command("for name in x y; do echo made > $name; done");

  test("runs any command unasked", async () => {
    const run = await runCalls("builder", [loop]);
    expect(run.record.changed_files).toEqual(["x", "y"]);
  });

  test("still obeys a rule, and asks about what could hide from it", async () => {
    const run = await start("limited", [command("echo a > b && git push"), command("echo a > b"), loop]);
    expect((await waiting(run)).input).toEqual(loop.input);
    expect(run.all("denied")).toHaveLength(1);
    await run.post("cancel");
  });

  test("asks where commands have the network", async () => {
    const run = await start("online", [command("true")]);
    expect((await waiting(run)).reason).toContain("No rule allows");
    await run.post("cancel");
  });
});
