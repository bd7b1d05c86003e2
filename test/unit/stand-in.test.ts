import Anthropic from "@anthropic-ai/sdk";
import { afterAll, expect, test } from "vitest";
import { API_KEY, StandIn } from "../stand-in/server.js";

const model = await new StandIn().start();
afterAll(() => model.stop());

const user = (content) => ({ role: "user", content });
const base = { model: "claude-sonnet-5-5", max_tokens: 100, messages: [user("Hello")] };
const send = (more) =>
  new Anthropic({ apiKey: API_KEY, baseURL: model.url, maxRetries: 0 }).messages
    .stream({ ...base, ...more }, { headers: { "x-sixphase-phase": "action" } })
    .finalMessage();

const toolUse = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "x", input: {} }] };
const marked = { type: "text", text: "x", cache_control: { type: "ephemeral" } };

test.each([
  ["a split tool pair", { messages: [user("a"), toolUse, user("b")] }, /tool_result/],
  ["a removed parameter", { temperature: 0 }, /temperature/],
  ["a thinking budget", { thinking: { type: "enabled", budget_tokens: 2000 } }, /thinking/],
  ["five cache breakpoints", { messages: [user(Array(5).fill(marked))] }, /maximum of 4/],
  ["blank text", { messages: [user(" ")] }, /non-whitespace/],
  [
    "an overfull context",
    { model: "claude-haiku-4-5", messages: [user("x".repeat(900_000))] },
    /prompt is too long/,
  ],
])("the stand-in rejects %s", async (_name, request, reason) => {
  await expect(send(request)).rejects.toMatchObject({ status: 400, message: expect.stringMatching(reason) });
});

test("the stand-in accepts a thinking block only after the conversation and model that produced it", async () => {
  const reply = {
    role: "assistant",
    content: (await send()).content.map(({ parsed_output, ...block }) => block),
  };
  const messages = [user("Hello"), reply, user("More")];
  await expect(send({ messages })).resolves.toBeDefined();
  await expect(send({ messages: messages.with(0, user("Edited")) })).rejects.toThrow(/signature/);
  await expect(send({ messages, model: "claude-opus-5-5" })).rejects.toThrow(/signature/);
});
