import { describe, expect, test } from "vitest";
import { call, calls, failing, say, use } from "../stand-in/replies.js";
import { editing, evaluated, sumTask } from "../support/evaluation.js";
import { batchEnded, featureProject, startBatch } from "../support/features.js";
import { BUGGY, FIX } from "../support/files.js";
import { until } from "../support/process.js";
import { StartedRun, useService } from "../support/service.js";

const workflows = {
  shell: { permissions: { shell_exec: true }, approvals: { allow: ["run_command"] } },
  reviewed: { plan_review: true },
  careful: { approvals: { deny: ["read_file(SPEC.md)"] }, delegates: ["shell"] },
};
const service = useService({ "workflows.yaml": JSON.stringify({ workflows }) });
const write = (path) => call("write_file", { path, content: `${path}\n` });

/** Starts a parent whose first reply makes the calls in `before`, and then delegates. */
async function delegating(workflow, replies, { before = [], ...options } = {}) {
  // The parent's later requests hold this marker too, but a run keeps the script that it started with.
  const script = service.model.script(replies);
  const parent = await service.start(
    { action: [calls(...before, call("delegate", { workflow, task: `Help. ${script.marker}` }))] },
    options,
  );
  return {
    parent,
    child: new StartedRun(service, (await parent.seen("delegation")).run_id, script, parent.repo),
  };
}

async function bothFinished(started) {
  const { parent, child } = await started;
  return { parent: await parent.finished(), child: await child.finished() };
}

describe.concurrent("delegate", () => {
  test("returns the child's answer and summary but not its trace, and charges the parent", async () => {
    const reads = ["SPEC.md", "add.sh", "test/add.sh", "sixphase.yaml"].map((path) =>
      use("read_file", { path }),
    );
    const { parent, child } = await bothFinished(
      delegating(
        "researcher",
        { thinking: say("A private plan."), action: [...reads, say("It subtracts.")] },
        { max_cost_usd: 2 },
      ),
    );

    expect(parent.outputs).toEqual(["Answer: It subtracts.\n\nSummary: It looked. It worked. It answered."]);
    expect(parent.script.requests.at(-2).text).not.toContain("A private plan.");
    expect(child.record).toMatchObject({
      status: "completed",
      workflow: "researcher",
      parent_id: parent.id,
      iterations: 5,
    });
    const costs = parent.all("model_call").map(({ cost_usd }) => cost_usd);
    expect(child.record.max_cost_usd).toBeCloseTo(2 - costs[0] - costs[1], 7);
    expect(parent.record.cost_usd).toBeCloseTo(
      costs.reduce((sum, cost) => sum + cost, child.record.cost_usd),
      7,
    );
  });

  test("the child starts from the parent's files, and its edits join them on one branch", {
    tags: "slow",
  }, async () => {
    const files = { ...BUGGY, "sixphase.yaml": "setup: ls\nchecks: [sh test/add.sh]\n" };
    const action = [use("read_file", { path: "first.txt" }), FIX];
    const { parent, child } = await bothFinished(
      delegating("coder", { action }, { files, before: [write("first.txt")] }),
    );
    expect(child.outputs[0]).toContain("first.txt");
    // Only the first has the whole network.
    expect(child.all("setup").map(({ output }) => output.includes("first.txt"))).toEqual([false, true]);
    expect(child.record).toMatchObject({ verified: true, branch: null });
    expect(parent.record).toMatchObject({ verified: true, changed_files: ["add.sh", "first.txt"] });
  });

  test("a planner is not blamed for its parent's edits", { tags: "slow" }, async () => {
    const content = JSON.stringify([{ id: "a", description: "Adds.", passes: false }]);
    const action = [use("write_file", { path: "feature_list.json", content })];
    const { parent } = await bothFinished(delegating("planner", { action }, { before: FIX.content }));
    expect(parent.record.changed_files).toEqual(["add.sh", "feature_list.json"]);
  });

  test("a child that fails is a tool error, and its edits are left out", { tags: "slow" }, async () => {
    const { parent, child } = await bothFinished(
      delegating("coder", { action: [FIX, failing(403, "permission_error")] }),
    );
    expect(parent.all("tool_result")).toMatchObject([
      { is_error: true, output: expect.stringContaining("model_error") },
    ]);
    expect(parent.record).toMatchObject({ status: "completed", branch: null });
    expect(await child.diff()).toContain("$1 + $2");
  });

  test("the child has no grant that its parent lacks, obeys its rules, and cannot delegate", {
    tags: "slow",
  }, async () => {
    const action = [
      use("run_command", { command: "true" }),
      use("read_file", { path: "SPEC.md" }),
      use("delegate", { workflow: "shell", task: "More." }),
    ];
    const { child } = await bothFinished(delegating("shell", { action }, { workflow: "careful" }));
    expect(child.all("denied").map(({ layer }) => layer)).toEqual(["schema", "approval", "schema"]);
  });

  test("a workflow that is not listed is refused", async () => {
    const run = await service.run(
      { action: [use("delegate", { workflow: "coder", task: "Help." })] },
      { workflow: "careful" },
    );
    expect(run.outputs).toEqual(['You cannot delegate to "coder". Choose from: shell.']);
  });

  test("in an evaluation, the child's plan waits for nobody", { tags: "slow" }, async () => {
    const child = service.model.script({ action: [FIX] });
    const action = editing(() => use("delegate", { workflow: "reviewed", task: child.marker }));
    const tasks = [sumTask("sum", service.model.script({ action }))];
    expect((await evaluated(service, { variants: ["off"], tasks })).trials).toMatchObject([
      { status: "passed" },
    ]);
  });

  test("in a feature batch, the board shows the child's question", { tags: "slow" }, async () => {
    const child = service.model.script({ action: [use("ask_user", { question: "Which?" })] });
    const coder = () => use("delegate", { workflow: "researcher", task: child.marker });
    const { repo } = featureProject(service.model, [{ id: "a" }], { coder });
    const id = await startBatch(service, { repo });
    const waiting = await until(async () => {
      const run = (await service.get(`features/${id}`)).features[0].current_run;
      return run?.pending_approvals.length > 0 && run;
    });
    expect((await service.get(`runs/${waiting.id}`)).workflow).toBe("researcher");
    await service.request("POST", `features/${id}/cancel`);
    expect((await batchEnded(service, id)).status).toBe("cancelled");
  });

  test("cancelling the parent ends a child that is waiting, and its cost still counts", async () => {
    const started = await delegating("coder", { action: [use("ask_user", { question: "Which?" })] });
    await started.child.seen("approval");
    await started.parent.post("cancel");
    const { parent, child } = await bothFinished(started);
    expect([parent.record.status, child.record.status]).toEqual(["cancelled", "cancelled"]);
    expect(parent.all("delegation_ended")).toMatchObject([{ cost_usd: child.record.cost_usd }]);
  });
});
