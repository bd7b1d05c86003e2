// Runs the examples of the manual as they are written there.

import { cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/app.js";
import { readProfile } from "../../src/workspace/recipes/profile.js";
import { say, use } from "../stand-in/replies.js";
import { API_KEY } from "../stand-in/server.js";
import { folderWith, git } from "../support/files.js";
import { readMarkdown } from "../support/markdown.js";
import { cli, environment, launch, PROJECT } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();
const blocksOf = (page, wanted) => readMarkdown(page).blocks.filter(({ language }) => language === wanted);
const withoutKey = (more) => environment(model, { ANTHROPIC_API_KEY: "", ...more });

/** Stands for a built clone, in a folder of its own, since the tutorial makes another beside it. */
function builtClone() {
  const manifest = readFileSync(join(PROJECT, "package.json"));
  const root = folderWith({ "sixphase/package.json": manifest });
  symlinkSync(join(PROJECT, "dist"), join(root, "sixphase/dist"));
  cpSync(join(PROJECT, "demo"), join(root, "sixphase/demo"), { recursive: true });
  return join(root, "sixphase");
}

/** Runs one line at a time, and keeps the folder and the variables from each for the next, as a terminal does. */
function terminal(cwd) {
  const prefix = folderWith();
  const state = join(folderWith({ state: "" }), "state");
  const env = withoutKey({
    PATH: `${prefix}/bin:${process.env.PATH}`,
    HOME: folderWith({ ".gitconfig": "[user]\nname = A Reader\nemail = reader@example.com\n" }),
    npm_config_prefix: prefix,
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    // The clone is built already.
    npm_config_ignore_scripts: "true",
  });
  const save = `{ export -p; printf 'cd %q\\n' "$PWD"; } >'${state}'`;
  return (line) =>
    launch("bash", ["-c", `set -a; . '${state}'\n${line}\nset -- $?; ${save}; exit $1`], { env, cwd }).ended;
}

/** Resolves to the repository in which the reader ends. */
async function followTutorial(otherPath) {
  const type = terminal(builtClone());
  const placeholders = { "your-key": API_KEY };
  let printed = "";
  for (const { language, code, heading } of readMarkdown("docs/tutorial.md").blocks) {
    if (heading.startsWith(otherPath)) continue;
    if (language === "text") {
      expect(printed).toContain(code);
      continue;
    }
    expect(language).toBe("sh");
    printed = "";
    // Installing needs a registry, and has been done for these tests to run at all.
    for (const written of code
      .trim()
      .split("\n")
      .filter((line) => line !== "npm ci")) {
      const line = Object.entries(placeholders).reduce((text, pair) => text.replace(...pair), written);
      const { code: exitCode, stdout, stderr } = await type(line);
      expect(exitCode, `${line}\n${stdout}${stderr}`).toBe(Number(line.match(/# exits with (\d)/)?.[1] ?? 0));
      printed += stdout;
      placeholders["the-run-id"] ??= stdout.match(/^Run +(\w+)$/m)?.[1];
      placeholders["the-sample-repository"] ??= stderr.match(/^The sample repository is (.+)$/m)?.[1];
    }
  }
  return (await type("pwd")).stdout.trim();
}

function expectMerged(repo, commits) {
  expect(git(repo, "branch", "--show-current")).toBe("main");
  expect(
    git(repo, "log", "--format=%cn", "--committer=Sixphase", "--grep=Sixphase-Run").split("\n"),
  ).toHaveLength(commits);
  expect(git(repo, "show", "main:src/split.js")).toContain("Math.floor");
  expect(git(repo, "branch", "--list", "sixphase/*")).toBe("");
  expect(git(repo, "status", "--porcelain")).toBe("");
}

describe.concurrent("the tutorial", () => {
  test("ends in a merged change for a reader with no key", { tags: "slow" }, async () => {
    expectMerged(await followTutorial("With a key"), 1);
  });

  test("ends in a merged and revised change for a reader with a key", { tags: "slow" }, async () => {
    const fix = `export const splitBill = (cents, people) =>
  Array.from({ length: people }, (_, at) => Math.floor(cents / people) + (at < cents % people ? 1 : 0));\n`;
    const oneCent = `import assert from "node:assert/strict";
import { test } from "node:test";
import { splitBill } from "../src/split.js";
test("one cent", () => assert.deepEqual(splitBill(1, 2), [1, 0]));\n`;
    const first = model.script({
      action: [
        use("read_file", { path: "src/split.js" }),
        use("write_file", { path: "src/split.js", content: fix }),
        say("Fixed."),
      ],
    });
    first.marker = "Fix the failing test";
    model.scriptAfter(
      { marker: "a bill of one cent" },
      { action: [use("write_file", { path: "test/cent.test.js", content: oneCent }), say("Added.")] },
    );

    const repo = await followTutorial("Without a key");
    expectMerged(repo, 2);
    expect(git(repo, "show", "main:test/cent.test.js")).toContain("one cent");
  });
});

test.concurrent("the README's proof is what the demo prints", { tags: "slow" }, async () => {
  const [{ code: shown }] = blocksOf("README.md", "text");
  expect(shown).toContain("Proof");
  expect((await cli(["demo"], withoutKey())).stdout).toContain(shown);
});

test.concurrent("the library's first example runs with no key", { tags: "slow" }, async () => {
  const [{ code: program }] = blocksOf("docs/library.md", "js");
  const cwd = folderWith({
    "main.mjs": program,
    "node_modules/sixphase": { link: PROJECT },
    "node_modules/zod": { link: join(PROJECT, "node_modules/zod") },
  });
  const { stdout, stderr } = await launch(process.execPath, ["main.mjs"], { env: withoutKey(), cwd }).ended;
  expect(stdout, stderr).toBe("It has shipped.\n");
});

const CONFIG_FILE = /^# (\w+\.yaml)\n/;
const EXAMPLES_OF_CONFIG = readdirSync(join(PROJECT, "docs"))
  .filter((page) => page.endsWith(".md"))
  .map((page) => [page, blocksOf(`docs/${page}`, "yaml").filter(({ code }) => CONFIG_FILE.test(code))])
  .filter(([, blocks]) => blocks.length > 0);

test.for(EXAMPLES_OF_CONFIG)("the configuration in %s is accepted", async ([, blocks]) => {
  // An example can name an MCP server that an earlier one has defined.
  const files = {};
  for (const { code } of blocks) {
    const [, name] = code.match(CONFIG_FILE);
    if (name === "sixphase.yaml") await readProfile({ paths: [name], read: async () => code });
    else files[name] = code;
    expect((await loadConfig(folderWith(files))).warnings).toEqual([]);
  }
});
