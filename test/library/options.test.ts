import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { appWith, defineTool } from "../support/library.js";

const tool = (more) => ({
  name: "look_up",
  description: "Looks.",
  input: z.object({}),
  run: () => "",
  ...more,
});

test.for([
  [{ name: "look up" }, "name: use up to 64 letters"],
  [{ name: "mcp__a__b" }, "name: use up to 64 letters"],
  [{ description: " " }, "description: cannot be empty"],
  [{ input: z.string() }, "input: must be a z.object"],
  [{ input: z3.object({}) }, "of zod 4"],
  [{ input: z.object({ day: z.coerce.date() }) }, "must take and give plain JSON"],
  [{ readOnly: true }, 'Did you mean "read_only"'],
  [{ run: undefined }, "run: "],
])("defineTool refuses %o", ([more, message]) => {
  expect(() => defineTool(tool(more))).toThrow(message);
});

test.for([
  ["a misspelt option", { tool: [] }, 'Did you mean "tools"'],
  ["two tools of one name", { tools: [tool(), tool()] }, 'two are named "look_up"'],
  ["a built-in tool's name", { tools: [tool({ name: "read_file" })] }, 'has a "read_file" of its own'],
  ["a misspelt tool", { tools: [tool()], workflows: { a: { tools: ["lookup"] } } }, 'Did you mean "look_up"'],
  ["a rule for no tool", { workflows: { a: { approvals: { deny: ["send"] } } } }, 'there is no tool "send"'],
  [
    "a misspelt key",
    { workflows: { a: { max_cost: 1 } } },
    "The program's options: workflows.a.max_cost: unknown key",
  ],
  ["a kind that there is not", { workflows: { a: { kind: "search" } } }, "workflows.a.kind"],
  ["a schema for a list", { workflows: { a: { output_schema: z.array(z.string()) } } }, "must be a z.object"],
  ["a prompt's path", { workflows: { a: { prompt: "prompts/a.md" } } }, "write the prompt itself"],
  ["a model's name", { model: "claude" }, "must come from scriptedModel"],
])("createSixphase refuses %s", async ([, options, message]) => {
  await expect(appWith([], options)).rejects.toThrow(message);
});

test("a run with no key is refused before it is stored", async () => {
  const app = await appWith(null);
  await expect(app.run({ task: "Hello" })).rejects.toThrow("ANTHROPIC_API_KEY is not set");
  expect((await app.client.list(10)).runs).toEqual([]);
});

test("a retrieval workflow in code has its own prompt, five iterations and nothing that writes", async () => {
  const app = await appWith([{ answer: "Hi." }], {
    workflows: { desk: { kind: "retrieval", prompt: "You staff the help desk." } },
  });
  await app.run({ workflow: "desk", task: "Hello" });
  const [{ text, tools }] = app.model.views;
  expect(text).toMatch(/This run has no repository.*You staff the help desk.*at most 5 iterations/s);
  expect(tools).toEqual(["list_files", "search_files", "read_file", "ask_user", "report_blocked"]);
});
