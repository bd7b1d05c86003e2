import { OpenFeature } from "@openfeature/server-sdk";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { describeReport } from "../../src/cli/terminal/report-view.js";
import { json } from "../stand-in/replies.js";
import { folderWith } from "../support/files.js";
import { appWith, defineTool } from "../support/library.js";
import { cli, environment, until } from "../support/process.js";
import { useModel } from "../support/service.js";
import { startWebServer } from "../support/web.js";

const model = useModel();
const flagsmith = await startWebServer((_, response) =>
  response.end(JSON.stringify([{ feature: { id: 1, name: "sixphase-desk-variant-live" }, enabled: true }])),
);

const tool = (name, more) => defineTool({ name, description: `Does ${name}.`, input: z.object({}), ...more });
const output_schema = z.object({ city: z.string() });
const validate = ({ city }) => city !== "Nowhere" || "There is no such city.";
const desk = { kind: "retrieval", thinking_level: "off", output_schema, validate };
const saysTheLast = ({ messages }) => ({ answer: { city: messages.at(-1) } });

const shadowOf = (app, { experiment }) =>
  until(async () => {
    const record = await app.client.get(experiment.shadow_run_id).catch(() => undefined);
    return record?.stop_reason && record;
  });

describe.concurrent("a single-shot run with no repository", () => {
  test.for([
    [{ city: "Oslo" }, { status: "completed", verified: true, output: { city: "Oslo" } }],
    [
      { city: "Nowhere" },
      { status: "failed", verified: false, error: expect.stringContaining("no such city") },
    ],
    ["Oslo", { status: "failed", output: null, error: expect.stringContaining("no JSON object") }],
  ])("that answers %j ends after one call", async ([answer, ending]) => {
    const app = await appWith([{ answer }], { workflows: { desk } });
    const attachments = [{ name: "letter.txt", content: "From the north" }];
    const record = await app.run({ workflow: "desk", task: "Where?", variant: "single-shot", attachments });
    expect(record).toMatchObject(ending);
    expect(app.model.views).toMatchObject([{ tools: [], text: expect.stringContaining("From the north") }]);
  });
});

describe.concurrent("a shadow of a program's run", () => {
  const shadow = { variant: "min", share: 1 };

  test("is compared by verdict and output, unless the task called for a tool that it lacked", async () => {
    let charges = 0;
    const script = ({ messages: [task], tools, results }) => {
      const isReal = tools.includes("charge");
      if (task === "Pay" && results.length === 0) return { calls: [["charge", {}]] };
      return { answer: { city: isReal || task === "Oslo" ? "Oslo" : task } };
    };
    const tools = [tool("charge", { run: () => charges++ })];
    const app = await appWith(script, { tools, workflows: { desk: { ...desk, tools: ["charge"], shadow } } });
    const pair = async (task) => shadowOf(app, await app.run({ workflow: "desk", task }));
    const [paying] = await Promise.all(["Pay", "Oslo", "Bergen", "Nowhere"].map(pair));

    expect([charges, paying.notices]).toEqual([1, [expect.stringContaining("lacks charge")]]);
    const report = await app.client.report();
    expect(report.shadows).toMatchObject([
      {
        pairs: 3,
        left_out: 1,
        withheld: { tools: ["charge"], pairs: 1 },
        outputs: { pairs: 2, agreed: 1 },
        sides: [
          { variant: "min", succeeded: 2, verified: 2 },
          { variant: "off", succeeded: 3, verified: 3 },
        ],
      },
    ]);
    expect(describeReport(report)).toMatch(/2 under min, 3 under off.*same in 1 of 2.*effects: charge/s);
  });

  test("gives its children no tool with effects either", async () => {
    let charges = 0;
    const call = { desk: ["delegate", { workflow: "till", task: "Pay" }], till: ["charge", {}] };
    const script = ({ workflow, results }) =>
      results.length > 0 ? { answer: "Done" } : { calls: [call[workflow]] };
    const own = { kind: "reasoning", thinking_level: "off", tools: ["charge"] };
    const workflows = { till: own, desk: { ...own, delegates: ["till"], shadow } };
    const app = await appWith(script, { tools: [tool("charge", { run: () => charges++ })], workflows });
    await shadowOf(app, await app.run({ workflow: "desk", task: "Pay" }));

    const starts = app.model.views.filter(
      ({ workflow, iteration }) => workflow === "till" && iteration === 1,
    );
    expect([charges, ...starts.map(({ tools }) => tools.includes("charge"))]).toEqual([1, true, false]);
    expect((await app.client.report()).shadows).toMatchObject([{ pairs: 0, withheld: { pairs: 1 } }]);
  });

  test("reads its flag without a word to the program's own OpenFeature", async ({ onTestFinished }) => {
    const heard = [];
    const hear = () => void heard.push(true);
    OpenFeature.addHooks({ before: hear }).addHandler("PROVIDER_READY", hear);
    onTestFinished(() => void OpenFeature.clearHooks().clearHandlers());
    const workflows = { desk: { ...desk, shadow: { ...shadow, share: 0 } } };
    const flags = { provider: "flagsmith", api_url: `${flagsmith.url}/api/v1/` };
    const config = folderWith({ "service.yaml": JSON.stringify({ flags }) });
    const env = { SIXPHASE_FLAGSMITH_KEY: "flagsmith-key-for-tests" };
    const app = await appWith(saysTheLast, { workflows, config, env });
    expect((await app.run({ workflow: "desk", task: "Oslo" })).variant).toBe("min");
    expect(heard).toEqual([]);
  });
});

describe.concurrent("a conversation's evidence", () => {
  const script = [
    { calls: [["look", {}]] },
    { answer: "Oslo" },
    { answer: { city: "Nowhere" } },
    { answer: { city: "Oslo" } },
    { answer: { city: "Bergen" } },
  ];

  async function talked() {
    const tools = [tool("look", { read_only: true, run: () => "North" })];
    const app = await appWith(script, { tools, workflows: { desk: { ...desk, tools: ["look"] } } });
    const first = await app.run({ workflow: "desk", task: "Where?" });
    return { app, first, second: await app.run({ task: "And then?", follows: first.id }) };
  }

  test("tells the turns in order, with the calls and each answer that was sent back", async () => {
    const { app, first, second } = await talked();
    const { text, metadata } = await app.client.trajectory(second.id, "react");
    expect(text.split("\n").filter((line) => /^\S/.test(line))).toEqual([
      "Task: Where?",
      "Action: look({})",
      "Observation: North",
      "Final Answer: Oslo",
      "Observation: The answer was rejected.",
      'Final Answer: {"city":"Nowhere"}',
      "Observation: The answer was rejected.",
      'Final Answer: {"city":"Oslo"}',
      "Observation: The answer was accepted.",
      "User: And then?",
      'Final Answer: {"city":"Bergen"}',
      "Observation: The answer was accepted.",
    ]);
    expect(metadata).toMatchObject({ output: { city: "Bergen" }, turn: { first: first.id } });

    const { messages, tools } = await app.client.trajectory(second.id, "chat");
    expect(messages.map(({ role }) => role[0]).join("")).toBe("suatauauaua");
    expect(messages[7].content).toContain("There is no such city.");
    expect(tools.map((each) => each.function.name)).toContain("look");
    expect((await app.client.report()).workflows).toMatchObject([{ runs: 2, later_turns: 1, succeeded: 2 }]);
  });

  test("shows a labeller which turn failed, and no checks", async () => {
    const triage = json({ class: "hallucination", reason: "No such city.", events: [1] });
    const first = model.script({ action: json({ city: "Oslo" }) });
    const env = environment(model);
    const tools = [tool("look", { read_only: true, run: () => "North" })];
    const workflows = { desk: { ...desk, max_iterations: 1, tools: ["look"] } };
    const app = await appWith(null, { tools, workflows, env, home: env.SIXPHASE_HOME });
    const { id: follows } = await app.run({ workflow: "desk", task: `Where? ${first.marker}` });
    const second = model.scriptAfter(first, { action: json({ city: "Nowhere" }), triage });
    const { id } = await app.run({ task: "And then?", follows });
    expect(await app.client.triage(id)).toMatchObject({ class: "hallucination" });

    const [{ text }] = second.of("triage");
    expect(text).toMatch(
      /<task>\nWhere\?.*look: Does look.*reply \(an earlier turn\).*message: And then\?.*rejected. There is no such city/s,
    );
    expect(text).not.toMatch(/checks|repository/);
  });

  test("is exported once", { tags: "slow" }, async () => {
    const { app, second } = await talked();
    const { stdout } = await cli(["export"], {
      PATH: process.env.PATH,
      HOME: folderWith(),
      SIXPHASE_HOME: app.home,
    });
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).metadata.id),
    ).toEqual([second.id]);
  });

  test("is pruned as a whole, by the age of its latest turn", async () => {
    const asks = ({ messages }) =>
      messages.length > 1 ? { calls: [["ask_user", { question: "Who?" }]] } : { answer: "Yes" };
    const app = await appWith(asks, { workflows: { chat: { kind: "retrieval", thinking_level: "off" } } });
    const prune = async () => (await app.client.prune({ older_than_days: 0, branches: true })).removed;
    const [first, alone] = await Promise.all(
      ["One", "Other"].map((task) => app.run({ workflow: "chat", task })),
    );
    const second = await app.run({ task: "Two", follows: first.id });
    const gone = [];
    const pruneUntil = (id) => until(async () => gone.push(...(await prune())) && gone.includes(id));

    await pruneUntil(alone.id);
    expect(gone).toEqual([alone.id]);
    await app.client.cancel(second.id);
    await pruneUntil(second.id);
    expect(gone.sort()).toEqual([alone.id, first.id, second.id].sort());
  });
});
