// @module-tag slow

import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { call, calls, failing, json, say, use } from "../stand-in/replies.js";
import { featureProject, reject } from "../support/features.js";
import { repoWith } from "../support/files.js";
import { CLI, cli, environment, launch } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

/** Clears the screen, sets the title, fills the clipboard, overwrites the line and reverses it. */
const CODES = "\x1b[2J\x1b]0;title\x07\x1b]52;c;eA==\x07\x1bc\x9b2J\r\b\u202e";
const from = (source) => `${CODES} from-${source}`;
/** Sixphase's own colours, status line and table. */
const OWN = new RegExp(`\r\n|\r?${"\x1b"}\\[(\\d+m|K|J|\\d+F|\\?7[hl])`, "g");

const atTerminal = (args, env) => {
  const command = [process.execPath, CLI, ...args].map((word) => `'${word}'`).join(" ");
  return launch("script", ["-qec", command, "/dev/null"], { env: { ...env, TERM: "xterm-256color" } }).ended;
};
const hasScript = Boolean(process.env.CI) || spawnSync("script", ["--version"]).status === 0;

describe.concurrent.for([["a pipe", cli], ...(hasScript ? [["a terminal", atTerminal]] : [])])(
  "no escape code from a model, a tool or a repository reaches %s",
  ([, execute]) => {
    async function printed(args, env) {
      const { stdout, stderr } = await execute(args, env);
      const text = execute === cli ? stdout + stderr : stdout.replace(OWN, "\n");
      expect(text.match(/[^\P{Cc}\n\t]|[\u202a-\u202e]/gu), args.join(" ")).toBeNull();
      return text;
    }

    test("from a run", async () => {
      const env = environment(model);
      const { marker } = model.script({
        thinking: say(from("thought")),
        critique: json({ verdict: "proceed", gaps: [from("gap")] }),
        action: [
          calls(call("read_file", { path: "notes" }), call("run_test_suite"), call("nothing", { x: CODES })),
          use("write_file", { path: "new", content: from("diff") }),
          say(from("answer")),
        ],
        summary: say(from("summary")),
      });
      const profile = JSON.stringify({
        checks: ["cat output", `true '${from("check").replace("\x9b", "")}'`],
      });
      const repo = repoWith({ notes: from("file"), output: from("command"), "sixphase.yaml": profile });
      const task = `${from("task")} ${marker}`;

      const shown = await printed(["run", task, "--repo", repo, "--thinking", "high"], env);
      for (const source of ["thought", "gap", "file", "check", "answer", "summary", "task"])
        expect(shown).toContain(`from-${source}`);
      const [, id] = shown.match(/Started run (\w+)/);
      for (const args of [["list"], ["list", "--json"], ["show", id], ["show", id, "--json"], ["watch", id]])
        expect(await printed(args, env)).toContain("from-t");
      // Into a pipe, a diff is exact, for `git apply`.
      if (execute !== cli) expect(await printed(["diff", id], env)).toContain("from-diff");
    });

    test("from an error", { tags: "exhaustive" }, async () => {
      const { marker } = model.script({ thinking: failing(400, "invalid_request_error", from("api")) });
      const repo = repoWith({ a: "" });
      expect(await printed(["run", marker, "--repo", repo], environment(model))).toContain("from-api");
      const broken = repoWith({ "sixphase.yaml": JSON.stringify({ "\x1b[2J from-key": 1 }) });
      expect(await printed(["run", "x", "--repo", broken], environment(model))).toContain("from-key");
    });

    test("from a feature batch", { tags: "exhaustive" }, async () => {
      const { repo } = featureProject(model, [{ id: "a", category: from("category") }], {
        critic: (_, count) => (count === 1 ? reject(from("critic")) : undefined),
      });
      const env = environment(model);
      expect(await printed(["features", "--repo", repo], env)).toContain("1 of 1 features pass");
      expect(await printed(["features", "--repo", repo, "--list", "--json"], env)).toContain("from-critic");
    });
  },
);
