import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { say, use } from "../stand-in/replies.js";
import { BUGGY, FIX, folderWith, repoWith } from "../support/files.js";
import { cli, environment } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();
const run = (args, cwd, settings) => cli(args, environment(model, settings), cwd);

describe.concurrent("init", () => {
  const written = (repo) => readFileSync(join(repo, "sixphase.yaml"), "utf8");

  test("writes what it detects at the root, and suggests the rest", async () => {
    const manifest = { scripts: { test: "vitest", lint: "biome" }, devDependencies: { vitest: "4" } };
    const repo = repoWith({
      "package.json": JSON.stringify(manifest),
      "package-lock.json": "{}",
      "SPEC.md": "",
      "src/a.js": "",
    });
    expect((await run(["init"], join(repo, "src"))).code).toBe(0);
    expect(parse(written(repo))).toEqual({ setup: "npm ci", checks: ["npm test"], spec: ["SPEC.md"] });
    expect(written(repo)).toContain("  # - npm run lint");
  });

  test("says so when it finds no checks", { tags: "slow" }, async () => {
    const repo = repoWith({});
    expect((await run(["init"], repo)).stdout).toContain("No checks were found");
    expect(parse(written(repo))).toBeNull();
  });

  test("replaces a file only when forced, and needs a repository", { tags: "slow" }, async () => {
    const repo = repoWith({ ...BUGGY, "go.mod": "" });
    expect((await run(["init"], repo)).code).toBe(2);
    expect(written(repo)).toBe(BUGGY["sixphase.yaml"]);
    await run(["init", "--force"], repo);
    expect(parse(written(repo)).checks).toEqual(["go test ./..."]);
    expect(await run(["init"], folderWith())).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("git init"),
    });
  });
});

describe.concurrent("doctor", () => {
  async function problems(settings, files = BUGGY) {
    const { code, stdout } = await run(["doctor", "--json"], repoWith(files), settings);
    const found = JSON.parse(stdout).filter(({ status }) => status === "problem");
    expect(code).toBe(found.length > 0 ? 1 : 0);
    return found.map(({ subject, detail }) => `${subject}: ${detail}`).join("\n");
  }
  const config = (files) => ({ SIXPHASE_CONFIG: folderWith(files) });

  test("passes a working setup, and tries each model", async () => {
    const { code, stdout } = await run(["doctor"], repoWith(BUGGY));
    expect(code, stdout).toBe(0);
    expect(stdout).toMatch(/ok +model +claude-sonnet-5-5.*\nok +model +claude-opus-5-5/);
  });

  test.for([
    ["no git", { PATH: folderWith() }, /^git: .*Install it/],
    ["no key", { ANTHROPIC_API_KEY: "" }, /^key: .*Claude Console/],
    ["a wrong key", { ANTHROPIC_API_KEY: "wrong" }, /^model: .*check ANTHROPIC_API_KEY/],
    [
      "a misspelt key",
      config({ "workflows.yaml": "defaults: { max_cost: 1 }" }),
      /^config: .*workflows.yaml:1.*max_cost_usd/,
    ],
    [
      "an unknown model",
      config({ "workflows.yaml": "defaults: { max_total_tokens: 9999, models: { action: claude-x } }" }),
      /^model: .*Check the model id "claude-x"/,
    ],
  ])("names %s, and how to fix it", { tags: "exhaustive" }, async ([, settings, advice]) => {
    expect(await problems(settings)).toMatch(advice);
  });

  test("reads the repository's own file", { tags: "slow" }, async () => {
    expect(await problems({}, { "sixphase.yaml": "check: x" })).toMatch(
      /^repository: .*Did you mean "checks"/,
    );
  });
});

test("every command has help with an example", { tags: "slow" }, async () => {
  const names = (await run(["--help"])).stdout.split("Commands:")[1].match(/(?<=^ {2})(?!help)[a-z]+/gm);
  expect(names).toEqual(expect.arrayContaining(["fork", "init", "doctor"]));
  for (const name of names)
    expect((await run([name, "--help"])).stdout).toContain(`Example:\n  sixphase ${name}`);
});

test("fork follows a run up, and shows a delegated run's progress", { tags: "slow" }, async () => {
  const env = environment(model);
  const script = model.script({ action: [FIX, say("First answer.")] });
  const { id } = JSON.parse((await cli(["run", script.marker, "--json"], env, repoWith(BUGGY))).stdout);
  const child = model.script({ action: say("The child's answer.") });
  model.scriptAfter(script, { action: [use("delegate", { workflow: "researcher", task: child.marker })] });

  const { stdout, stderr } = await cli(["fork", id, "Check it.", "--thinking", "off", "--json"], env);
  expect(JSON.parse(stdout)).toMatchObject({
    verified: true,
    thinking_level: "off",
    forked_from: { run_id: id, iteration: 2 },
  });
  expect(stderr).toMatch(/Message: Check it\..*Delegated: to researcher.*Final Answer: The child's answer/s);
  expect(stderr).not.toContain("First answer.");
});
