// @module-tag slow

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hanging, use } from "../stand-in/replies.js";
import { BUGGY, FIX, folderWith, repoWith } from "../support/files.js";
import { CLI, cli, environment, launch, startCli, uniqueSleep, until } from "../support/process.js";
import { KEY, serveEmbedded, useModel } from "../support/service.js";

const model = useModel();
const SHELL =
  "defaults: { thinking_level: off, permissions: { shell_exec: true }, approvals: { allow: ['run_command(sh *)'] } }";
const withShell = (more) =>
  environment(model, { SIXPHASE_CONFIG: folderWith({ "workflows.yaml": SHELL }), ...more });
const command = (text) => use("run_command", { command: text });

async function startRun(action, env, files = BUGGY, ...flags) {
  const running = startCli(
    ["run", model.script({ action }).marker, "--json", ...flags],
    env,
    repoWith(files),
  );
  const [, id] = await running.printed(/Started run (\w+)\n/);
  const asked = (count) =>
    until(() => [...running.stderr.matchAll(/sixphase approve \w+ (\w+)\n/g)][count - 1]?.[1]);
  return { running, id, asked, record: async () => JSON.parse((await running.ended).stdout) };
}

describe.concurrent("with no terminal", () => {
  test("run prints how to answer, and approve and deny do it from elsewhere", async () => {
    const env = withShell();
    const run = await startRun([command("echo one"), command("echo two")], env);
    await run.asked(1);
    expect((await cli(["show", run.id], env)).stdout).toMatch(/waiting.*run_command: echo one/s);
    expect(await cli(["approve", run.id], env)).toMatchObject({ code: 0 });
    expect(await cli(["deny", run.id, await run.asked(2), "--reason", "Once is enough"], env)).toMatchObject({
      code: 0,
    });

    expect((await run.record()).status).toBe("completed");
    expect(run.running.stderr).toMatch(/exited with code 0.\s+one.*A person denied it: Once is enough/s);
    expect(await cli(["approve", run.id], env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not waiting"),
    });
  });

  test("a command is shown whole, even what it puts inside an escape sequence", async () => {
    const env = withShell();
    const run = await startRun([command("echo \x1b];./other.sh;a\x07")], env);
    await cli(["deny", run.id, await run.asked(1)], env);
    await run.record();
    expect(run.running.stderr).toContain("Approval needed: run_command: echo \\u{1b}];./other.sh;a\\u{7}");
  });

  test("a waiting run survives kill -9, and takes an answer given while nothing ran", {
    tags: "exhaustive",
  }, async () => {
    const env = withShell();
    const run = await startRun([command("touch made")], env, { "a.txt": "" });
    await run.asked(1);
    await run.running.kill();
    expect((await cli(["approve", run.id], env)).stderr).toContain(`sixphase resume ${run.id}`);
    expect(JSON.parse((await cli(["resume", run.id, "--json"], env)).stdout).changed_files).toEqual(["made"]);
  });
});

test.runIf(process.env.CI || spawnSync("script", ["--version"]).status === 0)(
  "at a terminal, run asks and takes the answer",
  async () => {
    const { marker } = model.script({
      action: [command("echo approved-$((1 + 1))"), use("ask_user", { question: "Which?" })],
    });
    const args = ["-qec", `"${process.execPath}" "${CLI}" run '${marker}'`, "/dev/null"];
    const terminal = launch("script", args, { env: withShell(), cwd: repoWith(BUGGY) });
    await terminal.printed(/Allow it\?/);
    terminal.child.stdin.write("y\n");
    await terminal.printed(/Your answer:/);
    terminal.child.stdin.write("The blue one\n");
    expect(await terminal.ended).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/approved-2.*The user answered: The blue one/s),
    });
  },
);

describe.runIf(process.platform === "linux").concurrent("with no working sandbox", () => {
  const broken = folderWith({ bwrap: { content: "#!/bin/sh\necho no namespaces >&2; exit 1", mode: 0o755 } });
  const withoutSandbox = (more) =>
    withShell({ PATH: `${broken}:${process.env.PATH}`, SIXPHASE_SANDBOX: "", ...more });

  test("setup, an allowed command and the checks each need approval", async () => {
    const env = withoutSandbox();
    const files = { ...BUGGY, "sixphase.yaml": "setup: 'true'\nchecks: [sh test/add.sh]" };
    const run = await startRun([FIX, command("sh add.sh 1 1")], env, files);
    for (const count of [1, 2, 3]) await cli(["approve", run.id, await run.asked(count)], env);
    expect((await run.record()).verified).toBe(true);
    expect(run.running.stderr.match(/(?<=Approval needed: )\w+/g)).toEqual([
      "setup",
      "run_command",
      "checks",
    ]);
    expect(run.running.stderr).toMatch(/bubblewrap.*SIXPHASE_SANDBOX=none/);
  });

  test("checks that are not approved verify nothing", { tags: "exhaustive" }, async () => {
    const env = withoutSandbox();
    const run = await startRun([FIX], env);
    await cli(["deny", run.id, await run.asked(1)], env);
    expect(await run.record()).toMatchObject({ stop_reason: "checks_failed", verified: false });
  });

  test("the demo still works", { tags: "exhaustive" }, async () => {
    const { stdout } = await cli(["demo", "--json"], withoutSandbox({ ANTHROPIC_API_KEY: "" }));
    expect(JSON.parse(stdout).verified).toBe(true);
  });
});

// Root passes over permissions, unless it gives up the capabilities to.
const isRoot = process.getuid() === 0;
test.runIf(!isRoot || process.platform === "linux")(
  "a check may leave read-only folders behind",
  async () => {
    const unprivileged = isRoot ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
    const { marker } = model.script({ action: [use("run_test_suite"), FIX] });
    const check = "mkdir -p out && touch out/a && chmod 555 out && sh test/add.sh";
    const [program, ...args] = [
      ...unprivileged,
      process.execPath,
      CLI,
      "run",
      marker,
      "--json",
      "--check",
      check,
    ];
    const { stdout } = await launch(program, args, { env: withShell(), cwd: repoWith(BUGGY) }).ended;
    expect(JSON.parse(stdout).verified).toBe(true);
  },
);

describe.concurrent("after kill -9", () => {
  test("a command that was running is not run again, and the model is told that its outcome is unknown", async () => {
    const sleep = uniqueSleep();
    const effects = join(folderWith(), "effects");
    const env = withShell({ SIXPHASE_SANDBOX: "none" });
    const run = await startRun([command("sh deploy.sh")], env, {
      "deploy.sh": `echo once >> ${effects}; touch half-done; ${sleep.command}`,
    });
    await until(() => sleep.count() === 1);
    await run.running.kill();

    const { stdout, stderr } = await cli(["resume", run.id, "--json"], env);
    expect(stderr).toContain("The outcome of this command is unknown");
    expect(readFileSync(effects, "utf8")).toBe("once\n");
    expect(JSON.parse(stdout).branch).toBeNull();
    expect(sleep.count()).toBe(0);
  });

  test("a call that was in flight counts against the cap at its worst", async () => {
    const env = withShell();
    let isCalled = false;
    const inFlight = () => {
      isCalled = true;
      return hanging;
    };
    const run = await startRun([inFlight], env, BUGGY, "--max-cost", "0.2");
    await until(() => isCalled);
    await run.running.kill();
    const record = JSON.parse((await cli(["resume", run.id, "--json"], env)).stdout);
    expect(record).toMatchObject({
      stop_reason: "budget",
      cost_usd: 0,
      error: expect.stringContaining("interrupted calls"),
    });
    expect(record.unconfirmed_cost_usd).toBeCloseTo(0.2, 3);
  });
});

describe.concurrent("the local server", () => {
  test("refuses a foreign Host or Origin, even with the key", async () => {
    const { url } = await serveEmbedded(environment(model, { SIXPHASE_KEY: KEY }));
    const statusWith = (headers) =>
      new Promise((resolve) =>
        get(`${url}/api/runs`, { headers: { "x-functions-key": KEY, ...headers } }, (response) =>
          resolve(response.resume().statusCode),
        ),
      );
    const foreign = [
      { host: "rebound.example" },
      { host: "localhost.example" },
      { origin: "https://other.example" },
      { origin: "null" },
      { origin: "http://127.0.0.1:1" },
    ];
    expect(await Promise.all(foreign.map(statusWith))).toEqual(foreign.map(() => 403));
    expect(await Promise.all([{}, { origin: url }, { host: "localhost:8080" }].map(statusWith))).toEqual([
      200, 200, 200,
    ]);
  });

  test.runIf(process.platform === "linux")("listens on its one loopback port and no other", async () => {
    const { url, running } = await serveEmbedded(environment(model));
    const sockets = spawnSync("ls", ["-l", `/proc/${running.child.pid}/fd`], { encoding: "utf8" }).stdout;
    const listening = ["tcp", "tcp6"]
      .flatMap((table) =>
        spawnSync("cat", [`/proc/${running.child.pid}/net/${table}`], { encoding: "utf8" }).stdout.split(
          "\n",
        ),
      )
      .map((line) => line.trim().split(/\s+/))
      .filter((fields) => fields[3] === "0A" && sockets.includes(`socket:[${fields[9]}]`));
    const port = Number(new URL(url).port).toString(16).toUpperCase().padStart(4, "0");
    expect(listening.map((fields) => fields[1])).toEqual([`0100007F:${port}`]);
  });
});
