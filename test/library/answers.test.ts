import { describe, expect, test } from "vitest";
import { z } from "zod";
import { json } from "../stand-in/replies.js";
import { folderWith, repoWith } from "../support/files.js";
import { appWith, defineTool } from "../support/library.js";
import { environment } from "../support/process.js";
import { GITHUB_TOKEN } from "../support/secrets.js";
import { useModel } from "../support/service.js";

const standIn = useModel();
const total = z.object({ total: z.int(), currency: z.string().trim().default("EUR") });

async function answering(answers, workflow, request = {}, options = {}) {
  const script = answers.map((answer) => (answer.calls ? answer : { answer }));
  const app = await appWith(script, { workflows: { job: { kind: "reasoning", ...workflow } }, ...options });
  return {
    app,
    record: await app.run({ workflow: "job", task: "Add it up", ...request }),
    told: app.model.views.at(-1)?.text,
  };
}

describe.concurrent("a zod output_schema", () => {
  test("sends back what does not fit, and gives the output as it parses it", async () => {
    const { record, told } = await answering([{ total: "4" }, { total: 4, currency: " USD " }], {
      output_schema: total,
    });
    expect(told).toMatch(/does not accept it.*total: /s);
    expect(record).toMatchObject({
      status: "completed",
      output: { total: 4, currency: "USD" },
      verified: null,
    });
  });

  test("holds the answer to refinements that JSON Schema cannot express", async () => {
    const output_schema = total.refine(({ total }) => total % 2 === 0, "The total must be even.");
    const { record, told } = await answering([{ total: 3 }, { total: 4 }], { output_schema });
    expect(told).toContain("The total must be even.");
    expect(record.output).toEqual({ total: 4, currency: "EUR" });
  });

  const tree = z.object({
    name: z.string(),
    get parts() {
      return z.array(tree);
    },
  });
  const many = (field) =>
    z.object(Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`f${index}`, field])));
  test.for([
    [
      "nested objects and unions",
      true,
      z.object({ a: z.object({ b: z.enum(["x"]).nullable() }), c: z.array(z.email()) }),
      { a: { b: null }, c: ["a@example.com"] },
    ],
    ["a record", false, z.object({ a: z.record(z.string(), z.int()) }), { a: { x: 1 } }],
    ["any value", false, z.object({ a: z.unknown() }), { a: [1] }],
    ["a tuple", false, z.object({ a: z.tuple([z.int(), z.string()]) }), { a: [1, "x"] }],
    ["itself", false, tree, { name: "a", parts: [{ name: "b", parts: [] }] }],
    ["many optional fields", false, many(z.string().optional()), { f1: "x" }],
  ])(
    "with %s reaches the model, as the API's own format: %s",
    async ([, isFormat, output_schema, output]) => {
      const script = standIn.script({ action: json(output) });
      const app = await appWith(null, { workflows: { job: { output_schema } }, env: environment(standIn) });
      expect((await app.run({ workflow: "job", task: script.marker })).output).toEqual(output);

      const [{ raw, text }] = script.of("action");
      expect([Boolean(JSON.parse(raw).output_config?.format), text.includes("fits this schema")]).toEqual([
        isFormat,
        !isFormat,
      ]);
    },
  );

  test("takes all that it would itself, whatever JSON Schema makes of it", async () => {
    const output_schema = z.object({
      name: z.string().regex(/^\p{L}+$/u),
      code: z
        .string()
        .toUpperCase()
        .regex(/^[A-Z]+$/),
    });
    const { record } = await answering([{ name: "José", code: "abc" }], { output_schema });
    expect(record.output).toEqual({ name: "José", code: "ABC" });
  });

  test("is no way round the output's guardrails, or its redaction", async () => {
    const config = folderWith({
      "guardrails.yaml": "output: { rules: { secret: { pattern: '\\bconfidential\\b' } } }",
    });
    const workflow = { output_schema: z.object({ note: z.string() }) };
    const blocked = await answering([{ note: "It is\nconfidential" }], workflow, {}, { config });
    expect(blocked.record).toMatchObject({ stop_reason: "guardrail", answer: null, output: null });
    const { record } = await answering([{ note: `Key:\n${GITHUB_TOKEN}` }], workflow);
    expect([record.output, JSON.parse(record.answer)]).toEqual(Array(2).fill({ note: "Key:\n[REDACTED]" }));
  });

  test("fails a single shot that misses it, as the agent's own failure", async () => {
    const { record } = await answering(["Four."], { output_schema: total }, { variant: "single-shot" });
    expect(record).toMatchObject({
      stop_reason: "checks_failed",
      error: expect.stringContaining("no JSON object"),
      output: null,
    });
  });
});

describe.concurrent("a validator", () => {
  const validate = ({ total }) => (total === 4 ? undefined : "That is not the sum.");

  test("sends an answer back with its reason, and is what verified means", async () => {
    const { record, told } = await answering(
      [{ total: 5 }, { total: 4 }],
      { output_schema: total, validate },
      { require: "verified" },
    );
    expect(told).toMatch(/does not accept it.*<tool_output>\s*That is not the sum/s);
    expect(record).toMatchObject({
      status: "completed",
      verified: true,
      validated: true,
      output: { total: 4 },
    });
  });

  test.for([
    ["returns a reason", () => "No.", "No."],
    ["returns false", () => false, "no reason"],
    ["returns an empty reason", () => "", "no reason"],
    ["returns something else", () => ({ ok: true }), "no reason"],
    ["throws", () => JSON.parse("{"), "JSON"],
    ["never returns", () => new Promise(() => {}), "no answer within"],
  ])("that always %s fails the run after three answers", async ([, validate, reason]) => {
    const { record } = await answering(["A", "B", "C"], { validate, command_timeout_seconds: 0.2 });
    expect(record).toMatchObject({
      stop_reason: "checks_failed",
      verified: false,
      iterations: 3,
      output: null,
    });
    expect(record.error).toContain(reason);
  });

  test("does not vouch for a run that ends with no answer", async () => {
    const { record } = await answering([{ calls: [["report_blocked", { reason: "No data." }]] }], {
      validate: () => true,
    });
    expect(record).toMatchObject({ stop_reason: "blocked", verified: false });
  });

  test("does not vouch for an answer that a hook then holds back", async () => {
    const { record } = await answering(["A"], {
      validate: () => true,
      max_iterations: 1,
      hooks: { before_finish: ["exit 2"] },
    });
    expect(record).toMatchObject({ status: "failed", verified: false });
  });

  test("is shown the answer, the calls and the files", async () => {
    const sum = defineTool({
      name: "sum",
      description: "Adds.",
      input: z.object({ of: z.string() }),
      run: () => 4,
    });
    let seen;
    const look = async (answer, { calls, task, file }) => {
      seen = { answer, task, call: calls[0], files: [String(await file("sum.txt")), await file("none.txt")] };
    };
    const calls = [
      ["sum", { of: "2+2" }],
      ["write_file", { path: "sum.txt", content: "4" }],
    ];
    const { record } = await answering(
      [{ calls }, "Four."],
      { tools: ["sum"], validate: look },
      {},
      { tools: [sum] },
    );

    expect(record.verified).toBe(true);
    expect(seen).toEqual({
      answer: "Four.",
      task: "Add it up",
      call: { tool: "sum", input: { of: "2+2" }, output: "4", is_error: false },
      files: ["4", undefined],
    });
  });

  test("cannot vouch for a change to a repository that has no checks", async () => {
    const write = { calls: [["write_file", { path: "b.txt", content: "B" }]] };
    const { record } = await answering(
      [write, "Done."],
      { validate: () => true },
      { repo: repoWith({ "a.txt": "A" }) },
    );
    expect(record).toMatchObject({
      status: "completed",
      validated: true,
      verified: null,
      branch: `sixphase/${record.id}`,
    });
  });
});
