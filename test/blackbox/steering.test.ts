import { describe, expect, test } from "vitest";
import { failing, hanging, held, say, use } from "../stand-in/replies.js";
import { FIX, git } from "../support/files.js";
import { uniqueSleep, until } from "../support/process.js";
import { useService } from "../support/service.js";

const service = useService({
  "workflows.yaml": "workflows:\n  once: { max_iterations: 1 }\n  sparse: { thought_mode: sparse }",
});

async function sendDuring(gate, run, ...texts) {
  await gate.requested;
  for (const text of texts) expect((await run.post("messages", { text })).status).toBe(202);
  gate.release();
  return run.finished();
}

describe.concurrent("messages", () => {
  test("reach the model once and in order, after the tool results, and make sparse thought think", async () => {
    const gate = held(FIX);
    const run = await sendDuring(
      gate,
      await service.start({ action: [gate] }, { workflow: "sparse" }),
      "first",
      "second",
    );
    const { text } = run.script.of("action").at(-1);
    expect(text.match(/Edited add.sh|<user_message>\n\w+/g)).toEqual([
      "Edited add.sh",
      "<user_message>\nfirst",
      "<user_message>\nsecond",
    ]);
    expect(run.all("message")).toMatchObject([
      { text: "first", iteration: 2 },
      { text: "second", iteration: 2 },
    ]);
    expect(run.phases(2)).toContain("thinking");
    expect(run.record.unread_messages).toEqual([]);
  });

  test("that arrive during the last call cause another iteration", async () => {
    const gate = held(say("Done."));
    const run = await sendDuring(
      gate,
      await service.start({ action: [gate, say("That too.")] }),
      "One more thing",
    );
    expect(run.record).toMatchObject({ status: "completed", answer: "That too.", iterations: 2 });
  });

  test("that a limit keeps from the model are listed as unread", { tags: "slow" }, async () => {
    const gate = held(say("Done."));
    const run = await sendDuring(
      gate,
      await service.start({ action: [gate] }, { workflow: "once" }),
      "Too late",
    );
    expect(run.record).toMatchObject({ stop_reason: "max_iterations", unread_messages: ["Too late"] });
  });

  test("that were drained but never sent are listed as unread too", { tags: "slow" }, async () => {
    const gate = held(FIX);
    const started = await service.start({
      action: [gate],
      thinking: [say("Plan."), failing(400, "invalid_request_error")],
    });
    expect((await sendDuring(gate, started, "Never seen")).record.unread_messages).toEqual(["Never seen"]);
  });

  test("are refused from the moment the inbox closes", async () => {
    const gate = held(say("A summary."));
    const run = await service.start({ summary: gate });
    await gate.requested;
    expect((await run.post("messages", { text: "during the summary" })).status).toBe(409);
    gate.release();
    await run.finished();
    expect((await run.post("messages", { text: "after the end" })).status).toBe(409);
    expect((await run.post("cancel")).status).toBe(409);
  });

  test("sent without pause are each either refused or read, across fresh histories and the end", {
    tags: "slow",
  }, async () => {
    const action = (_, index) =>
      index < 9 ? use("read_file", { path: "add.sh", limit: index + 1 }) : say("Done.");
    const run = await service.start({ action }, { thinking_level: "off" });
    const accepted = [];
    for (let count = 0; count < 25; count++) {
      const { status } = await run.post("messages", { text: `note-${count}` });
      if (status !== 202) break;
      accepted.push(`note-${count}`);
    }
    await run.finished();
    expect(accepted.length).toBeGreaterThan(0);
    expect(
      run.script
        .of("action")
        .at(-1)
        .text.match(/note-\d+/g),
    ).toEqual(accepted);
  });
});

describe.concurrent("cancelling", () => {
  async function cancel(run) {
    expect((await run.post("cancel")).status).toBe(202);
    await run.finished();
    expect(run.record).toMatchObject({ status: "cancelled", stop_reason: "cancelled" });
  }

  test("closes a streaming call, counts what it cost, and keeps the work so far", async () => {
    const run = await service.start({ action: [FIX, hanging] });
    const request = await until(() => run.script.of("action")[1]?.usage && run.script.of("action")[1]);
    await run.post("messages", { text: "Unread" });
    await cancel(run);

    expect(request.closed).toBe(true);
    expect(run.all("model_call").at(-1)).toMatchObject({ phase: "action", stop_reason: null });
    expect(run.record).toMatchObject({ verified: false, unread_messages: ["Unread"] });
    expect(git(run.repo, "show", `${run.record.branch}:add.sh`)).toContain("+");
    expect(run.script.of("summary")).toEqual([]);
    expect((await run.post("cancel")).status).toBe(202);
  });

  test("ends a hung command and its children", async () => {
    const sleep = uniqueSleep();
    const run = await service.start(
      { action: [use("run_test_suite")] },
      { checks: [`${sleep.command} & ${sleep.command}`] },
    );
    await until(() => sleep.count() === 2);
    await cancel(run);
    expect(sleep.count()).toBe(0);
  });

  test("cuts short the wait for a rate limit", async () => {
    const run = await service.start({
      thinking: failing(429, "rate_limit_error", "Later", { "retry-after": "3000" }),
    });
    await run.seen("retry");
    await run.post("resume");
    await cancel(run);
    expect(run.script.requests).toHaveLength(1);
  });
});
