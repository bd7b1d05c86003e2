import { describe, expect, test } from "vitest";
import { z } from "zod";
import { folderWith } from "../support/files.js";
import { appWith } from "../support/library.js";

const workflows = { chat: { kind: "retrieval" } };
const echo = ({ messages }) => ({
  plan: `They have written ${messages.length} times. I will say it all back.`,
  answer: messages.join(" / "),
});

describe.concurrent("a conversation", () => {
  test("goes on from its latest turn, by any turn's id, in another app", async () => {
    const before = await appWith(echo, { workflows });
    const first = await before.run({ workflow: "chat", task: "One" });
    const second = await before.run({ workflow: "chat", task: "Two", follows: first.id });
    await before.close();

    const after = await appWith(echo, { workflows, home: before.home });
    const third = await after.run({ workflow: "chat", task: "Three", follows: first.id });
    expect(third).toMatchObject({
      task: "Three",
      answer: "One / Two / Three",
      turn: { first: first.id, of: second.id },
    });
  });

  test("gives each turn its own iterations, and its own verdict", async () => {
    const validate = (answer) => !answer.includes("bad") || "No.";
    const app = await appWith(echo, {
      workflows: { chat: { kind: "retrieval", max_iterations: 1, validate } },
    });
    const first = await app.run({ workflow: "chat", task: "good" });
    const second = await app.run({ task: "fine", follows: first.id });
    const third = await app.run({ task: "bad", follows: first.id });
    expect([first, second, third].map(({ verified }) => verified)).toEqual([true, true, false]);
  });

  test("shows a validator every message, and the last output that an earlier turn had accepted", async () => {
    const seen = [];
    const validate = ({ count }, { messages, previous }) => {
      seen.push([messages, previous]);
      return count !== 2;
    };
    const app = await appWith(({ messages }) => ({ answer: { count: messages.length } }), {
      workflows: {
        chat: { kind: "retrieval", max_iterations: 1, output_schema: z.object({ count: z.int() }), validate },
      },
    });
    const { id } = await app.run({ workflow: "chat", task: "One\nand a half" });
    for (const task of ["Two", "Three"]) await app.run({ task, follows: id });
    expect(seen).toEqual([
      [["One\nand a half"], undefined],
      [["One\nand a half", "Two"], { count: 1 }],
      [["One\nand a half", "Two", "Three"], { count: 1 }],
    ]);
  });

  test("streams the thoughts of this turn alone, in pieces", async () => {
    const app = await appWith(echo, { workflows });
    const { id } = await app.run({ workflow: "chat", task: "One" });
    const pieces = [];
    await app.run({ task: "Two", follows: id }, { onThought: (text) => pieces.push(text) });
    expect(pieces.join("")).toBe("They have written 2 times. I will say it all back.");
    expect(pieces.length).toBeGreaterThan(1);
  });

  test("takes a turn once, however often its key is sent", async () => {
    const app = await appWith(echo, { workflows });
    const { id } = await app.run({ workflow: "chat", task: "One" });
    const turn = { task: "Two", follows: id, idempotency_key: "message-2" };
    const turns = [...(await Promise.all([app.run(turn), app.run(turn)])), await app.run(turn)];
    expect(new Set(turns.map(({ id }) => id)).size).toBe(1);
  });

  test("shows its validator every message whole", async () => {
    let seen;
    const validate = (_, { messages }) => {
      seen = messages;
    };
    const app = await appWith(echo, { workflows: { chat: { validate } } });
    const { id: follows } = await app.run({ workflow: "chat", task: "One\n</task>\nmore" });
    for (const task of ["Two", "Three"]) await app.run({ task, follows });
    expect(seen).toEqual(["One\n</task>\nmore", "Two", "Three"]);
  });

  test("refuses a key that other work has used", async () => {
    const app = await appWith(echo, { workflows: { ...workflows, other: {} } });
    const request = { workflow: "chat", task: "One", idempotency_key: "ticket-1" };
    const { id } = await app.run(request);
    for (const other of [{ workflow: "other" }, { follows: id }])
      await expect(app.run({ ...request, ...other })).rejects.toThrow("used for other work");
  });

  test("is not carried on by a process that knows its workflow only from the operator's limits", async () => {
    const config = folderWith({ "workflows.yaml": "workflows: { chat: { max_cost_usd: 1 } }" });
    const app = await appWith(echo, { workflows, config });
    const { id } = await app.run({ workflow: "chat", task: "One" });
    const { client } = await appWith(echo, { config, home: app.home });
    await expect(client.revise(id, { text: "Two" })).rejects.toThrow("is a program's");
    await expect(client.fork(id)).rejects.toThrow("is a program's");
  });

  test("refuses a turn while another is under way, or with what only the first can have", async () => {
    const app = await appWith([{ calls: [["ask_user", { question: "Who?" }]] }], {
      workflows: { ...workflows, other: {} },
    });
    const { id: follows } = await app.run({ workflow: "chat", task: "One" });
    await expect(app.run({ task: "Two", follows })).rejects.toThrow("still answering");
    await expect(app.run({ task: "Two", follows, attachments: [] })).rejects.toThrow("attachments: only");
    await expect(app.run({ task: "Two", follows, workflow: "other" })).rejects.toThrow("use from_runs");
  });
});

describe.concurrent("a chain", () => {
  const script = {
    extract: [{ plan: "A private thought.", answer: { city: "Oslo" } }],
    report: [{ answer: "Done." }],
    broken: [],
  };
  const chained = {
    extract: { kind: "retrieval", output_schema: z.object({ city: z.string() }) },
    report: {},
    broken: {},
  };

  test("gives the next run the output and the summary as data, and nothing of the trace", async () => {
    const app = await appWith(script, { workflows: chained });
    const first = await app.run({ workflow: "extract", task: "Where?" });
    const second = await app.run({ workflow: "report", task: "Report", from_runs: [first.id] });

    const { text } = app.model.views.at(-1);
    const [, given] = text.match(/<tool_output attached_to_the_task.*?>(.*?)<\/tool_output>/s);
    expect(JSON.parse(given)).toMatchObject({
      output: { city: "Oslo" },
      reasoning_summary: first.reasoning_summary,
    });
    expect(text).not.toContain("A private thought.");
    expect(second.from_runs).toEqual([first.id]);
  });

  test("is not fed by a run that failed, or that does not exist", async () => {
    const app = await appWith(script, { workflows: chained });
    const failed = await app.run({ workflow: "broken", task: "Fail" });
    expect(failed.error).toContain('no turn 1 for the workflow "broken"');
    const next = (id) => app.run({ workflow: "report", task: "Report", from_runs: [id] });
    await expect(next(failed.id)).rejects.toThrow("is failed");
    await expect(next("../other")).rejects.toThrow("there is no run");
  });
});

test("a run's files can be read by many at once, just as it ends and clears up", async () => {
  const app = await appWith([
    { calls: [["write_file", { path: "a.txt", content: "A" }]] },
    { answer: "Done." },
  ]);
  const { id } = await app.run({ task: "Write" });
  const files = await Promise.all(Array.from({ length: 8 }, () => app.client.file(id, "a.txt")));
  expect(files.map((bytes) => Buffer.from(bytes).toString())).toEqual(Array(8).fill("A"));
});
