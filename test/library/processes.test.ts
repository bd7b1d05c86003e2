import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { held, say, use } from "../stand-in/replies.js";
import { folderWith } from "../support/files.js";
import { appWith, defineTool, eventsOf, startProgram } from "../support/library.js";
import { cli, environment, startCli } from "../support/process.js";
import { useModel } from "../support/service.js";

const model = useModel();

describe.concurrent("after a crash in a tool", { tags: "slow" }, () => {
  /** Runs a program twice. The first time, its process dies in the tool, just after the effect. */
  async function crashing(marks) {
    const [home, effects] = [folderWith(), join(folderWith(), "effects")];
    const program = (dies) => `
      import { appendFileSync } from "node:fs";
      const charge = defineTool({ name: "charge", description: "Charges.", input: z.object({}), ...${JSON.stringify(marks)},
        run(_, { key }) {
          appendFileSync("${effects}", key + "\\n");
          if (${dies}) process.kill(process.pid, "SIGKILL");
          return "Charged.";
        } });
      const model = scriptedModel(({ results: [last] }) => (last ? { answer: last.output } : { calls: [["charge", {}]] }));
      const app = await createSixphase({ home, model, tools: [charge], workflows: { shop: { tools: ["charge"] } } });
      console.log((await app.run({ workflow: "shop", task: "Charge", idempotency_key: "order-1" })).answer);
      await app.close();`;
    expect((await startProgram(program(true), home).ended).signal).toBe("SIGKILL");
    const { stdout, stderr, code } = await startProgram(program(false), home).ended;
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return { answer: stdout, keys: readFileSync(effects, "utf8").trim().split("\n") };
  }

  test("an unmarked one is not called again, and the model is told that its outcome is unknown", async () => {
    const { answer, keys } = await crashing({});
    expect(keys).toHaveLength(1);
    expect(answer).toContain("The outcome of this call is unknown");
  });

  test.for([{ idempotent: true }, { read_only: true }])(
    "one that is %o is called again with the same key",
    async (marks) => {
      const { answer, keys } = await crashing(marks);
      expect([answer, keys]).toEqual(["Charged.\n", [keys[0], keys[0]]]);
    },
  );
});

describe.concurrent("a run of a program that has closed", () => {
  const lookUp = defineTool({
    name: "look_up",
    description: "Looks.",
    input: z.object({}),
    run: () => "Found.",
  });
  const own = {
    tools: [lookUp],
    workflows: { desk: { kind: "retrieval", thinking_level: "off", tools: ["look_up"] } },
  };

  /** The app is closed while the model's first reply is on its way. */
  async function paused() {
    const first = held(use("look_up"));
    const script = model.script({ action: [first, say("Done.")] });
    const env = environment(model);
    const options = { home: env.SIXPHASE_HOME, env };
    const app = await appWith(null, { ...own, ...options });
    const { id } = await app.start({ workflow: "desk", task: script.marker });
    const waiting = expect(app.wait(id)).rejects.toThrow("carries on at its next start");
    await first.requested;
    const closing = app.close();
    first.release();
    await Promise.all([closing, waiting]);
    return {
      id,
      script,
      env,
      options,
      log: () => readFileSync(join(options.home, "runs", id, "log.jsonl"), "utf8"),
    };
  }

  test("is carried on at its next start, with no reply paid for twice", async () => {
    const { id, script, options } = await paused();
    expect(script.of("action")).toHaveLength(1);
    const app = await appWith(null, { ...own, ...options });
    expect(await eventsOf(app, id, "finished")).toMatchObject([{ answer: "Done." }]);
    expect(script.of("action")).toHaveLength(2);
  });

  test("is taken over by the program that had already started to replace it", async () => {
    const first = held(use("look_up"));
    const script = model.script({ action: [first, say("Done.")] });
    const old = await appWith(null, { ...own, env: environment(model) });
    const { id } = await old.start({ workflow: "desk", task: script.marker });
    await first.requested;
    const next = await appWith(null, { ...own, env: environment(model), home: old.home });
    const closing = old.close();
    first.release();
    await closing;

    await expect(old.run({ task: "More" })).rejects.toThrow("has been closed");
    expect(await eventsOf(next, id, "finished")).toMatchObject([{ answer: "Done." }]);
  });

  test("is left alone by a program that lacks its tool, its key or a real model", async () => {
    const { id, options, log } = await paused();
    const before = log();
    const toolless = await appWith(null, { ...options, workflows: { desk: {} } });
    expect(toolless.logged).toEqual([expect.stringContaining(`Run ${id} needs the tool look_up`)]);
    await expect(toolless.wait(id)).rejects.toThrow("needs the tool look_up");
    await expect((await appWith(null, { ...own, home: options.home })).wait(id)).rejects.toThrow(
      "ANTHROPIC_API_KEY",
    );
    await expect((await appWith([], { ...own, ...options })).wait(id)).rejects.toThrow("It has a real model");
    const other = await appWith(null, {
      ...options,
      tools: own.tools,
      workflows: { news: own.workflows.desk },
    });
    await expect(other.wait(id)).rejects.toThrow('needs the workflow "desk"');
    expect(log()).toBe(before);
  });

  test("is left alone by the CLI, which says so, and can still cancel it", { tags: "slow" }, async () => {
    const { id, env, log } = await paused();
    const before = log();
    const serving = startCli(["serve", "--port", "0"], env);
    await serving.printed(/Listening on/);
    const [named, all] = [await cli(["resume", id], env), await cli(["resume"], env)];
    await serving.kill();

    for (const { stderr } of [serving, named, all])
      expect(stderr).toContain(`Run ${id} needs the tool look_up`);
    expect([named.code, all.code]).not.toContain(0);
    expect(log()).toBe(before);
    await cli(["cancel", id], env);
    expect(JSON.parse((await cli(["show", id, "--json"], env)).stdout).status).toBe("cancelled");
  });
});

test("a program notices no change to its process, and exits by itself once it has closed", {
  tags: "slow",
}, async () => {
  const { stdout, stderr, code } = await startProgram(
    `
    import assert from "node:assert";
    import Module from "node:module";
    import functions from "@azure/functions";
    import axios from "axios";
    const state = () => ({
      axios: { ...axios.defaults }, interceptors: axios.interceptors.request.handlers.length,
      require: Module.prototype.require, load: Module._load, console: { ...console }, fetch, Request, Response,
      env: { ...process.env }, cwd: process.cwd(), zod: { ...z.config() }, limit: Error.stackTraceLimit,
      listeners: process.eventNames().map((name) => [name, process.listenerCount(name)]),
    });
    const before = state();
    const ask = { calls: [["ask_user", { question: "Who?" }]] };
    const open = (name, turn) => createSixphase({ home: home + name, model: scriptedModel([turn]) });
    const apps = await Promise.all([open("/a", { answer: "A" }), open("/b", { answer: "B" }), open("/c", ask)]);
    const records = await Promise.all(apps.map((app) => app.run({ task: "Say" })));
    await Promise.all(apps.map((app) => app.close()));
    assert.deepStrictEqual(state(), before);
    console.log(records.map(({ answer, status }) => answer ?? status).join());
    functions.app.timer("own", { schedule: "0 0 * * * *", handler() {} });`,
    folderWith(),
  ).ended;

  expect({ stdout, code }, stderr).toEqual({ stdout: "A,B,waiting\n", code: 0 });
  // The program's own copy of the SDK has been given no host, and is the only one to complain.
  expect(stderr.trim().split("\n")).toEqual([
    expect.stringContaining("test mode"),
    expect.stringContaining('function "own"'),
  ]);
});

test("a Functions app gains only functions with Sixphase's prefix, and no route or streaming", {
  tags: "slow",
}, async () => {
  const { stdout, stderr } = await startProgram(
    `
    import Module from "node:module";
    const functions = [];
    let model;
    const core = { log() {}, setProgrammingModel: (given) => (model = given), registerFunction: (one) => functions.push(one) };
    const { require } = Module.prototype;
    Module.prototype.require = function (id) {
      return id === "@azure/functions-core" ? core : require.call(this, id);
    };
    (await import("sixphase/azure")).registerSixphase({ home });
    console.log(JSON.stringify({ functions, capabilities: await model.getCapabilities({}) }));
    process.exit();`,
    folderWith(),
    { AzureWebJobsStorage: "UseDevelopmentStorage=true" },
  ).ended;

  expect(stderr).toBe("");
  const { functions, capabilities } = JSON.parse(stdout);
  expect(new Set(functions.map(({ name }) => name.split("-")[0]))).toEqual(new Set(["sixphase"]));
  expect(JSON.stringify(functions)).not.toContain("httpTrigger");
  expect(capabilities).not.toHaveProperty("HttpUri");
});
