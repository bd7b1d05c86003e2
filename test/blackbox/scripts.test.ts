import { describe, expect, test } from "vitest";
import { call, calls, use } from "../stand-in/replies.js";
import { git } from "../support/files.js";
import { places } from "../support/places.js";
import { hasSandbox } from "../support/sandbox.js";
import { useService } from "../support/service.js";

const config = {
  "workflows.yaml": `
defaults: { thinking_level: off }
workflows:
  denying: { approvals: { deny: ["edit_file(locked/*)", "read_file(*private/*)", "run_command(sh deploy*)"] } }
  asking: { approvals: { ask: ["write_file(locked/*)"] } }
  hooked: { hooks: { before_tool: [{ command: "if grep -q locked/; then echo Not there. >&2; exit 2; fi", tools: [write_file] }] } }
  online: { permissions: { shell_exec: sandbox, net_access: true }, approval_timeout_seconds: 1 }
`,
};
const FILES = {
  "sixphase.yaml": `
checks: [sh show.sh]
scripts: { shout: sh shout.sh, show: sh show.sh, look: cat, move: mv, deploy: sh deploy.sh, open: "true;" }`,
  "shout.sh": 'echo ran >> $HOME/count; for f in "$@"; do tr a-z A-Z < "$f" > tmp; mv tmp "$f"; done',
  "show.sh": 'for word in "$@"; do echo "[$word]"; done; if [ "$1" = -u ]; then echo new > a.txt; fi',
  "a.txt": "quiet\n",
  "locked/b.txt": "quiet\n",
  "private/c.txt": "HIDDEN\n",
};
const script = (name, ...args) => use("run_script", { name, args });
const shell = (command) => use("run_command", { command });

describe.skipIf(!hasSandbox).each(await places())("in %s", (_name, env, tags) => {
  const service = useService(config, env);
  const run = (action, options) => service.run({ action }, { files: FILES, ...options });
  const onBranch = ({ repo, record }, path) => git(repo, "show", `${record.branch}:${path}`);

  describe.concurrent("run_script", () => {
    test("keeps a script's changes, and the model is told which scripts there are", async () => {
      const done = await run([script("shout", "a.txt"), script("shot")]);
      expect(done.outputs[0]).toBe("The command exited with code 0.\nIt changed: a.txt");
      expect(done.outputs[1]).toContain('Did you mean "shout"?');
      expect(onBranch(done, "a.txt")).toBe("QUIET");
      expect(done.script.requests[0].text).toContain("Scripts: shout, show");
    });

    test("takes each argument as text", { tags }, async () => {
      const { outputs } = await run([script("show", "a b", "$(id); '", "*"), script("open", "touch x")]);
      expect(outputs[0]).toContain("[a b]\n[$(id); ']\n[*]");
      expect(outputs[1]).toContain("cannot take arguments");
    });

    test("runs package.json's scripts, with their arguments", { tags }, async () => {
      const files = {
        "package.json": '{"scripts": {"format": "sh shout.sh"}}',
        "shout.sh": FILES["shout.sh"],
        a: "x",
      };
      expect(onBranch(await run([script("format", "a")], { files }), "a")).toBe("X");
    });

    test.each([
      ["a deny rule", "denying", "approval"],
      ["a hook", "hooked", "hook"],
    ])("undoes all its changes if %s stops a write to one", { tags }, async (_what, workflow, layer) => {
      const done = await run([script("shout", "a.txt", "locked/b.txt")], { workflow });
      expect(done.all("denied")).toMatchObject([
        { layer, reason: expect.stringMatching(/locked\/b\.txt.*undone/s) },
      ]);
      expect(done.record.branch).toBeNull();
    });

    test("waits for a person if a rule asks about a change, and does not run again", { tags }, async () => {
      const action = [script("shout", "locked/b.txt"), use("run_test_suite")];
      const started = await service.start(
        { action },
        { files: FILES, workflow: "asking", checks: ["cat $HOME/count"] },
      );
      const { id, input } = await started.seen("approval");
      expect(input).toEqual({ paths: ["locked/b.txt"] });
      expect(await started.diff()).toBe("");
      await started.post(`approvals/${id}`, { decision: "approve" });
      expect(onBranch(await started.finished(), "locked/b.txt")).toBe("QUIET");
      expect(started.outputs[1]).toMatch(/count\nran$/);
    });

    test("cannot uncover a file by moving the folder above it", { tags }, async () => {
      const files = { ...FILES, ".gitignore": "ignored", "outer/private/d.txt": "HIDDEN", "outer/other": "" };
      const done = await run([script("move", "outer", "ignored"), use("run_test_suite")], {
        files,
        workflow: "denying",
        checks: ["find ignored outer -type f"],
      });
      expect(done.all("denied")).toMatchObject([{ layer: "approval" }]);
      expect(done.outputs[1].split("\n").slice(1).sort()).toEqual([
        "ignored/other",
        "outer/other",
        "outer/private/d.txt",
      ]);
    });

    test("can read no file, and run no command, that a rule denies", { tags }, async () => {
      const done = await run([script("look", "private/c.txt"), script("deploy")], { workflow: "denying" });
      expect(done.outputs[0]).toContain("cannot be opened");
      expect(done.outputs[0]).not.toContain("HIDDEN");
      expect(done.outputs[1]).toContain('"run_command(sh deploy*)" denies');
    });
  });

  describe.concurrent("run_test_suite", { tags }, () => {
    const check = (args) => use("run_test_suite", { command: `sh show.sh ${args}` });

    test("takes quoted arguments, and those that test runners use", async () => {
      const { outputs } = await run([
        check(`-t "adds two" --filter Name~Foo a.py::t[1] 'a|b' x\\ y ^it$ ""`),
      ]);
      expect(outputs[0].split("\n").slice(1).join("")).toBe(
        "[-t][adds two][--filter][Name~Foo][a.py::t[1]][a|b][x y][^it$][]",
      );
    });

    test("names the character that is shell syntax", async () => {
      const { outputs } = await run([check("a | tee x"), check("$(id)"), check('"open')]);
      expect(outputs).toEqual(
        [/^"\|" is shell syntax/, /^"\$" is shell syntax/, /not closed/].map((text) =>
          expect.stringMatching(text),
        ),
      );
    });

    test("says when it has dropped changes", async () => {
      const done = await run([check("-u")]);
      expect(done.outputs[0]).toMatch(/discarded: a\.txt\..*run_script/);
      expect(done.record.branch).toBeNull();
    });
  });

  describe.concurrent("the builder's shell", { tags }, () => {
    const build = (action, files = FILES) => run(action, { workflow: "builder", files });

    test("runs unasked, unless it has a network, and the coder has none", async () => {
      expect(onBranch(await build([shell("for n in 1 2; do echo $n; done > a.txt")]), "a.txt")).toBe("1\n2");
      expect((await run([shell("true")], { workflow: "online" })).all("approval")[0].status).toBe("pending");
      expect((await run([shell("true")])).all("denied")).toMatchObject([{ layer: "schema" }]);
    });

    test("has git's everyday commands, whose state lasts from one to the next", async () => {
      const done = await build([
        calls(
          call("write_file", { path: "a.txt", content: "mistake\n" }),
          call("write_file", { path: "show.sh", content: ":" }),
        ),
        shell("git status --short && git checkout -- a.txt && git mv locked open && git rm -q shout.sh"),
        shell("git stash -q && cat locked/b.txt"),
        shell("git stash pop -q && git add -A && git commit -qm Moved && git log --format=%s"),
      ]);
      expect(
        done.outputs.slice(2).map((output) => output.replace("The command exited with code 0.\n", "")),
      ).toEqual([" M a.txt\n M show.sh", "quiet", "Moved\nStart"]);
      expect(done.record.changed_files).toEqual(["locked/b.txt", "open/b.txt", "shout.sh", "show.sh"]);
    });

    test("has them where there are protected files too, which git then does not know", async () => {
      const done = await build(
        [shell("git mv a.txt b.txt && git status --short && git ls-tree --name-only HEAD")],
        { "a.txt": "a", ".env": "HIDDEN=1" },
      );
      expect(done.outputs[0]).toMatch(/\nR {2}a\.txt -> b\.txt\na\.txt$/);
      expect(done.record.changed_files).toEqual(["a.txt", "b.txt"]);
    });
  });
});
