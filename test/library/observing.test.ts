import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startOtlpCollector } from "../stand-in/collectors.js";
import { folderWith } from "../support/files.js";
import { startProgram } from "../support/library.js";
import { startWebServer } from "../support/web.js";

const otlp = await startOtlpCollector();
const receiver = await startWebServer((_, response) => response.writeHead(204).end());
const config = folderWith({
  "service.yaml": `webhook_url: ${receiver.url}/hook`,
  "workflows.yaml": `defaults: { hooks: { after_tool: [{ command: "cat > seen.json" }] } }`,
});
const ofKind = (id, kind) =>
  otlp.of(id).flatMap(({ attributes }) => (attributes["sixphase.span"] === kind ? attributes : []));
let first;
let second;
let fed;

beforeAll(async () => {
  const program = `
    const add = defineTool({ name: "add", description: "Adds.", input: z.object({ to: z.int() }), run: () => "It is 4." });
    let tries = 0;
    const model = scriptedModel(({ iteration }) => (iteration === 1 ? { calls: [["add", { to: 2 }]] } : { answer: { total: 4 } }));
    const sum = { tools: ["add"], output_schema: z.object({ total: z.int() }), validate: () => tries++ > 0 || "Look again." };
    const app = await createSixphase({ home, config: ${JSON.stringify(config)}, model, tools: [add], workflows: { sum } });
    const first = await app.run({ workflow: "sum", task: "Add" });
    const second = await app.wait((await app.client.revise(first.id, { text: "Again" })).id);
    const fed = await app.wait((await app.client.start({ workflow: "sum", task: "Use it", from_runs: [first.id] })).id);
    await app.close();
    console.log(first.id, second.id, fed.id);`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url, SIXPHASE_WEBHOOK_SECRET: "a secret for tests only" };
  const { code, stdout, stderr } = await startProgram(program, folderWith(), env).ended;
  expect(code, stderr).toBe(0);
  [first, second, fed] = stdout.trim().split(" ");
}, 60_000);

test("a program's tool and its validator's verdicts are in the run's trace", () => {
  expect(ofKind(first, "tool")).toMatchObject([
    {
      "gen_ai.tool.name": "add",
      "gen_ai.tool.call.arguments": '{"to":2}',
      "gen_ai.tool.call.result": "It is 4.",
    },
  ]);
  expect(ofKind(first, "validation").sort((a, b) => a["sixphase.seq"] - b["sixphase.seq"])).toMatchObject([
    { "sixphase.validation.accepted": false, "sixphase.reason": "Look again." },
    { "sixphase.validation.accepted": true },
  ]);
  expect(ofKind(first, "run")).toMatchObject([
    { "sixphase.has_repository": false, "sixphase.validated": true, "sixphase.output": '{"total":4}' },
  ]);
});

test("a trace names the turn or the runs before it, and repeats none of their spans", () => {
  expect(ofKind(second, "run")).toMatchObject([{ "sixphase.turn.first": first, "sixphase.turn.of": first }]);
  expect([ofKind(second, "tool").length, ofKind(second, "validation").length]).toEqual([0, 1]);
  expect(ofKind(fed, "run")).toMatchObject([{ "sixphase.from_runs": first }]);
});

test("the webhook gets each turn's output, and a hook gets the program's call", () => {
  expect(receiver.requests.map(({ body }) => JSON.parse(body))).toMatchObject([
    {
      type: "run.finished",
      data: { id: first, repo: "", branch: null, output: { total: 4 }, validated: true },
    },
    { data: { id: second, turn: { of: first } } },
    { data: { id: fed, from_runs: [first] } },
  ]);
  expect(JSON.parse(readFileSync(join(config, "seen.json"), "utf8"))).toMatchObject({
    run_id: fed,
    tool_name: "add",
    tool_input: { to: 2 },
    cwd: expect.stringContaining(fed),
  });
});
