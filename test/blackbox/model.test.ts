import { describe, expect, test } from "vitest";
import { verdictOn } from "../../src/runs/verdict.js";
import { changingUsage, errorPage, ignoringStream } from "../stand-in/gateways.js";
import { atSpendLimit, breakingOff, failing, refusing, say, stopping, use } from "../stand-in/replies.js";
import { FIX } from "../support/files.js";
import { StartedRun, useService } from "../support/service.js";

const service = useService({
  "workflows.yaml": `
defaults: { thinking_level: off }
workflows:
  unpriced: { models: { action: claude-next }, max_total_tokens: 20000 }
  older: { models: { action: claude-next }, max_total_tokens: 1000000 }
  uncapped: { models: { action: claude-next } }
  misnamed: { models: { action: claude-sonet }, max_total_tokens: 100000 }
`,
});
const distinctRead = (_, index) => use("read_file", { path: "add.sh", limit: index + 1 });

describe.concurrent("stop reasons", () => {
  test.each(["max_tokens", "schema_enforcement_failed"])(
    "a tool call in a reply that ends in %s never runs",
    async (reason) => {
      const run = await service.run({ action: [stopping(reason, FIX), say("Giving up.")] });
      expect(run.all("tool_call")).toEqual([]);
      expect(run.record).toMatchObject({ branch: null, iterations: 2 });
      expect(run.script.of("action")[1].lastText).toMatch(/none of its tool calls ran|nothing in it ran/);
    },
  );

  test("text that was cut off is not a final answer, and nor is an empty reply", async () => {
    const run = await service.run({
      action: [stopping("max_tokens", say("The answer i")), stopping("end_turn"), say("Whole.")],
    });
    expect(run.record).toMatchObject({ answer: "Whole.", iterations: 3 });
  });

  test("stop_sequence ends a turn like end_turn", async () => {
    expect((await service.run({ action: [stopping("stop_sequence", say("Here."))] })).record.answer).toBe(
      "Here.",
    );
  });

  test("pause_turn sends the reply back as it is, within the same iteration", async () => {
    const run = await service.run({ action: [stopping("pause_turn", say("So far")), say("Finished.")] });
    expect(run.script.of("action")[1].body.messages.at(-1).role).toBe("assistant");
    expect(run.record).toMatchObject({ answer: "Finished.", iterations: 1 });
  });

  test("a refusal to act ends the run and names its category", async () => {
    const { record } = await service.run({ action: refusing("cyber") });
    expect(record).toMatchObject({
      status: "failed",
      stop_reason: "refused",
      error: expect.stringContaining("cyber"),
    });
  });

  test("a full context window is met with compaction and one more try", async () => {
    const action = [
      distinctRead,
      distinctRead,
      stopping("model_context_window_exceeded", FIX),
      say("Fits now."),
    ];
    const run = await service.run({ action });
    expect(run.all("compaction")).toMatchObject([{ strategy: "summary" }]);
    expect(run.record).toMatchObject({ answer: "Fits now.", iterations: 3, branch: null });
  });
});

describe.concurrent("API errors", () => {
  test.each([
    ["a 500", failing(500, "api_error")],
    ["a 529", failing(529, "overloaded_error")],
    ["an error in the stream", breakingOff("overloaded_error")],
    ["a dropped connection", breakingOff()],
  ])("%s is waited out, and uses no iteration", async (_name, failure) => {
    const run = await service.run({ action: [failure, say("Back.")] });
    expect(run.record).toMatchObject({ status: "completed", answer: "Back.", iterations: 1 });
    expect(run.all("retry")).toHaveLength(1);
    expect(run.script.of("action")).toHaveLength(2);
    expect(run.phases(1)).toEqual(["precheck", "action", "post"]);
  });

  test("a rate limit is waited out for as long as retry-after says", { tags: "slow" }, async () => {
    const run = await service.run({
      action: [failing(429, "rate_limit_error", "Slow down", { "retry-after": "3" })],
    });
    const [first, second] = run.script.of("action");
    expect(run.all("retry")).toMatchObject([{ wait_ms: 3000 }]);
    expect(second.at - first.at).toBeGreaterThanOrEqual(2900);
  });

  test("a retry-after that is no whole number of seconds is not cut short", { tags: "slow" }, async () => {
    const limited = failing(429, "rate_limit_error", "Slow down", { "retry-after": "0.95" });
    const { script } = await service.run({ action: [limited, limited, limited] });
    const times = script.of("action").map(({ at }) => at);
    expect(times).toHaveLength(4);
    for (const [index, time] of times.slice(1).entries())
      expect(time - times[index]).toBeGreaterThanOrEqual(900);
  });

  test("a long outage delays a run and does not fail it", { tags: "slow" }, async () => {
    const outage = Array(25).fill(failing(529, "overloaded_error", "Overloaded", { "retry-after": "0.01" }));
    const run = await service.run({ action: [...outage, FIX] });
    expect(run.record).toMatchObject({ verified: true, iterations: 2, thinking_level: "off" });
  });

  test.each([
    [400, "invalid_request_error", "answered 400"],
    [401, "authentication_error", "ANTHROPIC_API_KEY"],
    [403, "permission_error", "may use claude-sonnet-5-5"],
    [413, "request_too_large", "too large"],
  ])("%i fails the run at once", async (status, type, advice) => {
    const run = await service.run({ action: failing(status, type) });
    expect(run.record).toMatchObject({
      stop_reason: "model_error",
      error: expect.stringContaining(advice),
      cost_usd: 0,
    });
    expect(run.script.requests).toHaveLength(1);
  });

  test.each([
    ["an enforced limit", atSpendLimit("enforced_spend_limit_reached")],
    ["a contract's limit", atSpendLimit("contract_spend_limit_reached")],
    [
      "one named only in its message",
      failing(429, "rate_limit_error", "You have hit your monthly spend limit."),
    ],
    ["a gateway's budget", failing(429, "budget_exceeded", "Budget has been exceeded!")],
  ])("a 429 for %s ends the run at once, and a fork carries on", async (_name, limit) => {
    const run = await service.run({ action: [FIX, limit] });
    expect(run.record).toMatchObject({
      stop_reason: "model_error",
      error: expect.stringContaining("Raise it"),
    });
    expect(run.all("retry")).toEqual([]);

    const script = service.model.scriptAfter(run.script, {});
    const { id } = await (await run.post("fork", {})).json();
    const fork = await new StartedRun(service, id, script).finished();
    expect(fork.record).toMatchObject({ verified: true, changed_files: ["add.sh"] });
  });

  test("a proxy's error page is told by its title", async () => {
    const run = await service.run({ action: [errorPage(502, "502 Bad Gateway"), errorPage(200, "Sign in")] });
    expect(run.all("retry").map(({ reason }) => reason)).toEqual([
      'The Anthropic API answered 502: a web page, "502 Bad Gateway"',
      "The Anthropic API answered with a web page in place of a reply.",
    ]);
    expect(run.record).toMatchObject({ status: "completed", unconfirmed_cost_usd: 0 });
  });

  test("llama.cpp's word that the context is full leads to compaction", async () => {
    const full = failing(500, "exceed_context_size_error", "the request exceeds the available context size");
    const run = await service.run({ action: [distinctRead, distinctRead, full, say("Fits now.")] });
    expect([run.all("compaction").length, run.all("retry").length, run.record.answer]).toEqual([
      1,
      0,
      "Fits now.",
    ]);
  });

  test("a model that does not exist is named", { tags: "slow" }, async () => {
    const { record } = await service.run({}, { workflow: "misnamed" });
    expect(record).toMatchObject({
      stop_reason: "model_error",
      error: expect.stringContaining('"claude-sonet"'),
    });
  });

  test("thinking blocks that the API no longer accepts are dropped", { tags: "slow" }, async () => {
    const stale = failing(400, "invalid_request_error", "Invalid `signature` in `thinking` block");
    const run = await service.run({ action: [FIX, stale, say("Fixed.")] });
    expect(run.record.verified).toBe(true);
    expect(run.script.of("action")[2].blocks.map(({ type }) => type)).not.toContain("thinking");
  });

  test("a summary that cannot be had does not spoil a finished run", { tags: "slow" }, async () => {
    const { record } = await service.run({ action: [FIX], summary: failing(529, "overloaded_error") });
    expect(record).toMatchObject({
      status: "completed",
      reasoning_summary: expect.stringContaining("checks passed"),
    });
  });
});

describe.concurrent("money", () => {
  test("the cost is the sum of every call at its model's prices, cache and broken replies included", async () => {
    const run = await service.run(
      { action: [breakingOff("overloaded_error"), FIX] },
      { thinking_level: "high" },
    );
    const prices = { "claude-sonnet-5-5": [2, 2.5, 0.1, 10], "claude-opus-5-5": [4, 5, 0.2, 20] };
    const billed = run.script.requests.map(({ body, usage }) => {
      const [input, write, read, output] = prices[body.model];
      const outputTokens = usage === run.script.of("action")[0].usage ? 1 : usage.output_tokens;
      return (
        usage.input_tokens * input +
        usage.cache_creation_input_tokens * write +
        usage.cache_read_input_tokens * read +
        outputTokens * output
      );
    });
    expect(run.record.cost_usd).toBeCloseTo(billed.reduce((sum, each) => sum + each) / 1e6, 7);
    expect(run.record.usage.cache_read_input_tokens).toBeGreaterThan(0);
  });

  test("a reply that breaks off every time uses up the cap", { tags: "slow" }, async () => {
    const long = { ...say("word ".repeat(3000)), breakOff: "overloaded_error" };
    const run = await service.run({ action: () => long }, { max_cost_usd: 0.1 });
    expect(run.record.stop_reason).toBe("budget");
    expect(run.record.unconfirmed_cost_usd).toBeGreaterThan(0.04);
    expect(run.script.of("action").length).toBeLessThanOrEqual(3);
  });

  test.each([
    ["a whole message", ignoringStream(FIX), "sent a whole reply"],
    ["one as plain text", ignoringStream(FIX, "text/plain"), "sent a whole reply"],
    ["a stream with no usage", changingUsage(FIX, () => undefined), 'no "usage"'],
    [
      "one with none at its end",
      changingUsage(FIX, (usage, type) => (type === "message_start" ? usage : undefined)),
      'no "usage"',
    ],
  ])("a gateway that sends %s is called once, at the worst case", async (_name, action, cause) => {
    const { record, script } = await service.run({ action });
    expect(record).toMatchObject({ stop_reason: "model_error", error: expect.stringContaining(cause) });
    expect(record.error).toContain("ANTHROPIC_BASE_URL");
    expect(record.unconfirmed_cost_usd).toBeGreaterThan(0.32);
    expect(script.requests).toHaveLength(1);
  });

  test("a gateway that reports only zeros cannot take a run past its cap", async () => {
    const zeros = () => ({ input_tokens: 0, output_tokens: 0 });
    const action = (_, index) => changingUsage(distinctRead(_, index), zeros);
    const { record, script } = await service.run({ action }, { max_cost_usd: 1 });
    expect(record).toMatchObject({
      stop_reason: "budget",
      notices: [expect.stringContaining("reports no usage")],
    });
    expect(record.unconfirmed_cost_usd).toBeLessThanOrEqual(1);
    expect(script.requests).toHaveLength(3);
  });

  test("a gateway's timeouts count against the cap, and the run names them when it is spent", async () => {
    const action = { ...errorPage(504, "Gateway Timeout"), headers: { "retry-after": "0.01" } };
    const run = await service.run({ action }, { max_cost_usd: 1 });
    expect(run.record).toMatchObject({
      stop_reason: "budget",
      error: expect.stringContaining("Gateway Timeout"),
    });
    expect(run.script.requests).toHaveLength(3);
  });

  test("a cap that went mostly on them is no failure of the agent's, though the gateway came back", async () => {
    const timeout = { ...errorPage(504, "Gateway Timeout"), headers: { "retry-after": "0.01" } };
    const action = (_, index) => (index < 2 ? timeout : { ...distinctRead(_, index), outputTokens: 2000 });
    const { record } = await service.run({ action }, { max_cost_usd: 0.8 });
    expect(record).toMatchObject({ stop_reason: "budget", in_outage: true });
    expect([record.cost_usd > 0, verdictOn(record)]).toEqual([true, "infrastructure"]);
  });

  test("a stream in which no event can be read counts against the cap", async () => {
    const action = ignoringStream(FIX, "text/event-stream");
    const { record, script } = await service.run({ action }, { max_cost_usd: 0.3 });
    expect(record).toMatchObject({ stop_reason: "budget", in_outage: true });
    expect(script.requests).toHaveLength(1);
  });

  test("the cap holds even if every reply runs to its output limit", async () => {
    const action = (_, index) => ({ ...distinctRead(_, index), outputTokens: 1e9 });
    const run = await service.run({ action }, { max_cost_usd: 0.5 });
    expect(run.record).toMatchObject({ status: "failed", stop_reason: "budget" });
    expect(run.record.cost_usd).toBeGreaterThan(0.35);
    expect(run.record.cost_usd).toBeLessThanOrEqual(0.5);
    expect(run.script.of("action")[1].body.max_tokens).toBeLessThan(
      run.script.of("action")[0].body.max_tokens,
    );
  });

  test("a cap too small for one call makes none", async () => {
    const run = await service.run({}, { max_cost_usd: 0.0001 });
    expect(run.record).toMatchObject({
      stop_reason: "budget",
      cost_usd: 0,
      error: expect.stringContaining("max_cost_usd"),
    });
    expect(run.script.requests).toEqual([]);
  });

  test("a model with no price runs under a token cap, at an unknown cost", async () => {
    const { record } = await service.run({ action: distinctRead }, { workflow: "unpriced" });
    expect(record).toMatchObject({ stop_reason: "budget", cost_usd: null });
    expect(Object.values(record.usage).reduce((sum, each) => sum + each)).toBeLessThanOrEqual(20_000);
  });

  test("an older model that turns down adaptive thinking is sent none from then on", async () => {
    const action = (request, index) =>
      request.body.thinking || request.body.output_config
        ? failing(400, "invalid_request_error", "adaptive thinking is not supported on this model")
        : [FIX, say("Fixed.")][index - 1];
    const { record, script } = await service.run({ action }, { workflow: "older" });
    expect(record).toMatchObject({ verified: true, notices: [expect.stringContaining('"thinking: none"')] });
    expect(script.requests.filter(({ body }) => body.model === "claude-next" && body.thinking)).toHaveLength(
      1,
    );
  });

  test("a model with neither a price nor a token cap is refused", async () => {
    await expect(service.start({}, { workflow: "uncapped" })).rejects.toThrow(/has no price/);
  });
});
