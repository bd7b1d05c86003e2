import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { call, calls, use } from "../stand-in/replies.js";
import { git } from "../support/files.js";
import { until } from "../support/process.js";
import { useService } from "../support/service.js";
import { startWebServer } from "../support/web.js";

const WEBHOOK_SECRET = `whsec_${Buffer.from("a webhook secret for tests").toString("base64")}`;
const receiver = await startWebServer(({ body }, response) =>
  response.writeHead(body.includes("Unheard") ? 500 : 204).end(),
);

// No sandbox and no hooks: only this layer stands between a call and its effect.
const service = useService(
  {
    "service.yaml": `webhook_url: ${receiver.url}/hook`,
    "workflows.yaml": `
defaults:
  thinking_level: off
  permissions: { shell_exec: true }
  approvals:
    allow: ["run_command(echo *)", "run_command(touch *)"]
    ask: ["write_file(docs/*)", "read_file(private/*)"]
    deny: ["run_command(touch forbidden*)", "*_file(frozen/*)"]
workflows:
  impatient: { approval_timeout_seconds: 1 }
`,
  },
  { SIXPHASE_SANDBOX: "none", SIXPHASE_WEBHOOK_SECRET: WEBHOOK_SECRET },
);

const command = (text) => call("run_command", { command: text });
const write = (path) => call("write_file", { path, content: "x" });
const start = (action, more) => service.start({ action }, { checks: [], ...more });

async function waiting(run, after) {
  return until(async () => (await run.refresh()).record.pending_approvals.find(({ id }) => id !== after?.id));
}
const answer = async (run, { id }, decision, reason) =>
  (await run.post(`approvals/${id}`, { decision, reason })).status;

describe.concurrent("rules", () => {
  test("let an allowed command run without asking", async () => {
    const run = await (await start([calls(command("echo one && touch made | echo $(echo two)"))])).finished();
    expect(run.record.changed_files).toEqual(["made"]);
    expect(run.all("approval")).toEqual([]);
  });

  test("deny wins over allow, anywhere in a command and however a path is spelt", async () => {
    const files = { "frozen/a": "a", alias: { link: "frozen" } };
    const attempts = [command("echo $(touch forbidden)"), write("./x/../frozen/b"), write("alias/b")];
    const run = await (
      await start(
        attempts.map((one) => calls(one)),
        { files },
      )
    ).finished();
    expect(run.all("denied").map(({ layer }) => layer)).toEqual(["approval", "approval", "approval"]);
    expect(run.record.branch).toBeNull();
  });
});

describe.concurrent("a run that asks", () => {
  test("waits with what came before stored, and carries on when approved", async () => {
    const run = await start([calls(write("before"), command("date >> log"), write("after"))]);
    const pending = await waiting(run);
    expect(run.record.status).toBe("waiting");
    expect(pending).toMatchObject({ tool: "run_command", input: { command: "date >> log" } });
    expect(await run.diff()).toMatch(/^diff --git a\/before(?!.*after)/s);

    expect(await answer(run, pending, "approve", "Fine by me")).toBe(202);
    await run.finished();
    expect(run.record).toMatchObject({
      status: "completed",
      pending_approvals: [],
      changed_files: ["after", "before", "log"],
    });
    expect(git(run.repo, "show", `${run.record.branch}:log`).split("\n")).toHaveLength(1);
    expect(run.all("approval")).toMatchObject([
      { status: "pending" },
      { id: pending.id, status: "approved", answer: "Fine by me" },
    ]);
  });

  test("is told why it was denied, and skips the rest of its writes", { tags: "slow" }, async () => {
    const run = await start([calls(write("docs/a"), write("b"))]);
    await answer(run, await waiting(run), "deny", "Leave the docs alone");
    await run.finished();
    expect(run.outputs[0]).toMatch(/approval layer.*Leave the docs alone/);
    expect(run.record.branch).toBeNull();
  });

  test("asks again for an identical call, and takes one answer for each", { tags: "slow" }, async () => {
    const run = await start([calls(command("pwd"), command("pwd"))]);
    const first = await waiting(run);
    const statuses = await Promise.all([answer(run, first, "approve"), answer(run, first, "approve")]);
    expect(statuses.sort()).toEqual([202, 409]);

    const second = await waiting(run, first);
    expect(await answer(run, first, "approve")).toBe(409);
    expect(await answer(run, { id: "unknown" }, "approve")).toBe(404);
    expect(await answer(run, second, "maybe")).toBe(400);
    await answer(run, second, "deny");
    expect((await run.finished()).all("tool_result").map(({ is_error }) => is_error)).toEqual([false, true]);
  });

  test("about one of several reads still gives the results in order", { tags: "slow" }, async () => {
    const paths = ["a", "private/b", "c"];
    const run = await start([calls(...paths.map((path) => call("read_file", { path })))], {
      files: Object.fromEntries(paths.map((path) => [path, path])),
    });
    await answer(run, await waiting(run), "approve");
    expect((await run.finished()).outputs).toEqual(paths.map((path) => `1\t${path}`));
  });

  test("has the call denied at the deadline", async () => {
    const run = await (await start([calls(command("date > log"))], { workflow: "impatient" })).finished();
    expect(run.all("approval").map(({ status }) => status)).toEqual(["pending", "expired"]);
    expect(run.outputs[0]).toContain("deadline");
    expect(run.record.branch).toBeNull();
  });

  test("can be cancelled", { tags: "slow" }, async () => {
    const run = await start([calls(command("pwd"))]);
    const pending = await waiting(run);
    await run.post("cancel");
    expect((await run.finished()).record).toMatchObject({ status: "cancelled", pending_approvals: [] });
    expect(await answer(run, pending, "approve")).toBe(409);
  });
});

describe.concurrent("ask_user", () => {
  const question = [use("ask_user", { question: "Tabs or spaces?" })];

  test("gives the model the answer", async () => {
    const run = await start(question);
    await answer(run, await waiting(run), "approve", "Tabs");
    expect((await run.finished()).outputs).toEqual(["The user answered: Tabs"]);
  });

  test("takes a message as the answer", { tags: "slow" }, async () => {
    const run = await start(question);
    await waiting(run);
    await run.post("messages", { text: "Spaces, please" });
    expect((await run.finished()).script.of("action")[1].lastText).toContain("Spaces, please");
  });

  test("lets the agent go on when nobody answers", { tags: "slow" }, async () => {
    const run = await (await start(question, { workflow: "impatient" })).finished();
    expect(run.outputs[0]).toContain("Nobody answered");
    expect(run.record.status).toBe("completed");
  });
});

describe.concurrent("the webhook", () => {
  test("announces waiting and finishing, signed", async () => {
    const run = await start([calls(command("pwd"))]);
    const received = () => receiver.requests.filter(({ body }) => body.includes(run.id));
    const verified = ({ body, headers }) => new Webhook(WEBHOOK_SECRET).verify(body, headers);
    const { data } = verified(await until(() => received()[0]));
    await answer(run, data.pending_approvals[0], "approve");
    await until(() => received()[1]);

    expect(received().map(verified)).toMatchObject([
      { type: "run.waiting", data: { status: "waiting" } },
      { type: "run.finished", data: { status: "completed" } },
    ]);
    expect(() => verified({ ...received()[1], body: "{}" })).toThrow(/signature/);
  });

  test("that fails is tried again, is reported, and does not fail the run", { tags: "slow" }, async () => {
    const run = await start([calls(command("pwd"))], { task: "Unheard" });
    await answer(run, await waiting(run), "approve");
    expect((await run.finished()).record.status).toBe("completed");
    expect(run.all("notice").at(-1).text).toContain("webhook was not delivered: it answered 500");
    expect(
      receiver.requests.filter(({ body }) => body.includes(run.id) && body.includes("run.waiting")),
    ).toHaveLength(3);
  });
});
