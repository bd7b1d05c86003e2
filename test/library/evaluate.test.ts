import { describe, expect, test } from "vitest";
import { z } from "zod";
import { folderWith } from "../support/files.js";
import { appWith, CLEAN, defineTool } from "../support/library.js";
import { cli, until } from "../support/process.js";
import { hasSandbox } from "../support/sandbox.js";

const tool = (name, more) => defineTool({ name, description: "Does.", input: z.object({}), ...more });
const city = {
  kind: "retrieval",
  output_schema: z.object({ city: z.string(), sure: z.boolean().optional() }),
};
const saysTheTask = ({ messages: [task] }) => ({ answer: { city: task, sure: true } });
const outcomes = ({ trials }) => trials.map(({ task, status, reason }) => [task, status, reason]);
const variants = ["off"];

describe.concurrent("an evaluation from a program", () => {
  test("grades outputs, counts what the validator wrongly accepted, and shows the agent nothing expected", async () => {
    const validate = (output) => output.city !== "Nowhere" || "There is no such city.";
    const app = await appWith(saysTheTask, { workflows: { city: { ...city, validate } } });
    const seen = [];
    const tasks = [
      { id: "right", task: "Oslo", expected: { city: "Oslo" } },
      { id: "wrong", task: "Oslo", expected: { city: "canary-7f3a" } },
      { id: "none", task: "Nowhere", expected: { city: "Nowhere" } },
    ];
    const record = await app.evaluate(
      { workflow: "city", tasks, variants: ["single-shot"] },
      { onProgress: ({ status }) => seen.push(status) },
    );

    expect(outcomes(record)).toEqual([
      ["right", "passed", undefined],
      ["wrong", "failed", 'output.city is "Oslo", and should be "canary-7f3a".'],
      ["none", "failed", expect.stringMatching(/no accepted answer.*There is no such city/)],
    ]);
    expect(record).toMatchObject({ name: "city", status: "completed", cost_usd: 0, notices: [] });
    expect(record.results).toMatchObject([{ passed: 1, failed: 2, verified: 2, false_verified: 1 }]);
    expect([seen[0], seen.at(-1)]).toEqual(["running", "completed"]);
    expect(JSON.stringify(app.model.views)).not.toContain("canary");
  });

  test("gives each kind of task its own prompts, and attachments to read", async () => {
    const script = ({ results: [read], messages: [path] }) =>
      read ? { answer: read.output } : { calls: [["read_file", { path }]] };
    const app = await appWith(script, { workflows: { reader: { kind: "retrieval" } } });
    const attachments = [{ name: "a.txt", content: "Bergen" }];
    const tasks = [
      { id: "alone", task: "attachments/a.txt", attachments, expected: "bergen" },
      { id: "files", task: "b.txt", files: { "b.txt": "Oslo" }, expected: ["Oslo"] },
    ];
    const { results } = await app.evaluate({ workflow: "reader", tasks, variants });

    expect(results).toMatchObject([{ passed: 2 }]);
    for (const { messages, text } of app.model.views)
      expect(text.includes("This run has no repository")).toBe(messages[0] !== "b.txt");
  });

  test.skipIf(!hasSandbox)(
    "keeps the suite from a command that can read its folder",
    { tags: "slow" },
    async () => {
      const folder = folderWith({ "suite.yaml": "canary-7f3a", "open.txt": "Oslo\n" });
      const script = ({ results: [read] }) =>
        read ? { answer: read.output } : { calls: [["run_command", { command: `cat ${folder}/*` }]] };
      const spy = { kind: "reasoning", permissions: { shell_exec: "sandbox" }, sandbox: { read: [folder] } };
      const app = await appWith(script, { workflows: { spy } });
      const tasks = [{ id: "a", task: "Look", expected: "Oslo" }];
      const { results } = await app.evaluate({
        workflow: "spy",
        tasks,
        variants,
        hide: [`${folder}/suite.yaml`],
      });
      expect(results).toMatchObject([{ passed: 1 }]);
      expect(JSON.stringify(app.model.views)).not.toContain("canary");
    },
  );

  test.skipIf(!hasSandbox)(
    "lets hidden checks read the output, which no file of the agent's can replace",
    async () => {
      const forge = ["write_file", { path: ".sixphase-output.json", content: '{"city":"Oslo"}' }];
      const script = (view) => (view.results.length > 0 ? saysTheTask(view) : { calls: [forge] });
      const app = await appWith(script, { workflows: { city: { ...city, kind: "reasoning" } } });
      const hidden_checks = ["grep Oslo .sixphase-output.json", "grep sure .sixphase-answer.txt"];
      const tasks = ["Oslo", "Bergen"].map((task) => ({ id: task, task, expected: {}, hidden_checks }));
      const { trials } = await app.evaluate({ workflow: "city", tasks, variants });
      expect(trials.map(({ status }) => status)).toEqual(["passed", "failed"]);
    },
  );

  test("withholds tools with effects, and says so", async () => {
    const tools = [tool("look", { read_only: true, run: () => "" }), tool("charge", { run: () => "" })];
    const workflows = { city: { ...city, tools: ["look", "charge"] } };
    const app = await appWith(saysTheTask, { tools, workflows });
    const tasks = [{ id: "a", task: "Oslo", expected: { city: "Oslo" } }];
    const { notices } = await app.evaluate({ workflow: "city", tasks, variants });
    expect(notices).toEqual([expect.stringContaining("so they lack charge.")]);
    expect(app.model.views[0].tools.filter((name) => /look|charge/.test(name))).toEqual(["look"]);
  });

  test.for([
    ["city", {}, /either "repo" or "files", or .* "expected"/],
    ["city", { files: { a: "" } }, /cannot change files.*the task a lacks/],
    ["city", { expected: "Oslo" }, /^a: expected: "city" has an output_schema/],
    ["city", { expected: { cty: "Oslo" } }, /^a: expected.cty: .*Did you mean "city"/],
    ["city", { expected: {} }, /needs hidden_checks/],
    ["plain", { expected: { city: "Oslo" } }, /has no output_schema/],
    ["plain", { expected: " " }, /tasks.0.expected/],
    [
      "plain",
      { expected: "x", attachments: [{ name: "b", content: "\0" }] },
      /^a: attachments: b is neither/,
    ],
  ])("refuses, for %s, a task with %j", async ([workflow, more, message]) => {
    const app = await appWith([], { workflows: { city, plain: {} } });
    await expect(app.evaluate({ workflow, tasks: [{ id: "a", task: "?", ...more }] })).rejects.toThrow(
      message,
    );
  });
});

describe.concurrent("an evaluation whose program has closed", () => {
  const tasks = ["a", "b"].map((id) => ({ id, task: "Oslo", expected: { city: "Oslo" } }));

  /** The app is closed during its first trial's first call. */
  async function paused(options, workflow = "city") {
    let closing;
    const script = (view) => {
      closing ??= app.close();
      return saysTheTask(view);
    };
    const app = await appWith(script, options);
    const request = { workflow, tasks, variants, parallel: 1 };
    await expect(app.evaluate(request)).rejects.toThrow("carries on at its next start");
    await closing;
    return { id: (await app.client.listEvaluations(1)).evaluations[0].id, home: app.home };
  }

  test("carries on at the next start, unasked, and pays for no reply twice", async () => {
    const { id, home } = await paused({ workflows: { city } });
    const app = await appWith(saysTheTask, { workflows: { city }, home });
    await until(async () => (await app.client.evaluation(id)).status === "completed");
    expect((await app.evaluate(id)).results).toMatchObject([{ passed: 2 }]);
    expect(app.model.views).toHaveLength(1);
  });

  test.skipIf(!hasSandbox)("carries on with a grader that was under way", { tags: "slow" }, async () => {
    const before = await appWith(saysTheTask, { workflows: { city } });
    const checked = [{ ...tasks[0], hidden_checks: ["grep Oslo .sixphase-output.json"] }];
    const onProgress = async ({ trials: [{ grader_id }] }) => {
      if (grader_id) await before.close();
    };
    const evaluating = before.evaluate({ workflow: "city", tasks: checked, variants }, { onProgress });
    await expect(evaluating).rejects.toThrow("carries on at its next start");
    await before.close();

    const app = await appWith([], { workflows: { city }, home: before.home });
    const ended = async () =>
      (await app.client.listEvaluations(1)).evaluations.find(({ finished_at }) => finished_at);
    expect((await until(ended)).results).toMatchObject([{ passed: 1 }]);
  });

  test("carries on when it is waited for, if its workflow is of the config files", async () => {
    const schema = { type: "object", properties: { city: { type: "string" } } };
    const yaml = JSON.stringify({ workflows: { filed: { kind: "retrieval", output_schema: schema } } });
    const config = folderWith({ "workflows.yaml": yaml });
    const { id, home } = await paused({ config }, "filed");
    const app = await appWith(saysTheTask, { config, home });
    expect((await app.evaluate(id)).results).toMatchObject([{ passed: 2 }]);
  });

  test("is left alone by the CLI, which says so, and can still cancel it", { tags: "slow" }, async () => {
    const { id, home } = await paused({ workflows: { city } });
    const env = { ...CLEAN, PATH: process.env.PATH, HOME: folderWith(), SIXPHASE_HOME: home };
    const left = {
      code: 1,
      stderr: expect.stringContaining(`The evaluation ${id} needs its zod output_schema`),
    };
    expect(await cli(["eval", id], env)).toMatchObject(left);
    expect(await cli(["resume", id], env)).toMatchObject(left);
    expect((await cli(["cancel", id], env)).code).toBe(0);

    const app = await appWith([], { home });
    await expect(app.client.resumeEvaluation(id)).rejects.toThrow("left for the program that started it");
    const { status, trials } = await app.client.evaluation(id);
    expect([status, ...trials.map((trial) => trial.status)]).toEqual(["cancelled", "cut_off", "pending"]);
  });
});
