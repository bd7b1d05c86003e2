import { describe, expect, test } from "vitest";
import { initialState } from "../../src/loop/state.js";
import { planOf, roleFields } from "../../src/runs/role.js";
import { upgradeEvent, upgradeSpec, upgradeState } from "../../src/runs/upgrade.js";

const service = { daily_cost_usd: 50, shadow_daily_cost_usd: 5 };
const batch = { id: "features-1", max_cost_usd: 20 };
const task = { evaluation: { id: "eval-1", max_cost_usd: 10 }, index: 2, name: "sum" };
const gate = { feature_id: "A", earlier: [{ id: "B", was_gated: true }] };
const plan = (role) => planOf({ source: { kind: "folder" }, id: "run", role, service });
const capsOf = (role) => plan(role).caps.map(({ name, usd }) => `${name} ${usd}`);

const ROLES = {
  task: { kind: "task" },
  fork: { kind: "fork", of: "other", iteration: 3, message: "More." },
  shadow: { kind: "shadow", of: "other", daily_cost_usd: 5 },
  trial: { kind: "trial", task },
  attempt: { kind: "attempt", batch },
  review: { kind: "review", of: "other", batch },
  gate: { kind: "check", of: "other", by: { kind: "gate", batch, ...gate } },
  grader: { kind: "check", of: "other", by: { kind: "grader", task } },
};
const childOf = (parent) => ({ kind: "child", of: "parent", parent });

describe("a run's plan", () => {
  test.each([
    ["task", "commit", "branch", "attended", ["daily cap 50"]],
    ["fork", "conversation", "branch", "attended", ["daily cap 50"]],
    ["shadow", "commit", "record", "isolated", ["daily cap on shadows 5"]],
    ["trial", "commit", "record", "silent", ["evaluation cap 10", "daily cap 50"]],
    ["attempt", "commit", "branch", "attended", ["batch cap 20", "daily cap 50"]],
    ["review", "change", "nowhere", "attended", ["batch cap 20", "daily cap 50"]],
    ["gate", "change", "branch", "attended", ["batch cap 20", "daily cap 50"]],
    ["grader", "change", "record", "silent", ["evaluation cap 10", "daily cap 50"]],
  ])("has a %s start from a %s, and send its result to: %s", (name, from, to, reach, caps) => {
    expect(plan(ROLES[name])).toMatchObject({ start: { from }, result: { to }, reach });
    expect(capsOf(ROLES[name])).toEqual(caps);
  });

  test.each(Object.keys(ROLES))(
    "holds the child of a %s to its parent's limits, and gives it no branch",
    (name) => {
      const { caps, reach, frozen, takesPlace } = plan(ROLES[name]);
      const child = plan(childOf(childOf(ROLES[name])));
      expect([child.caps, child.reach, child.frozen, child.takesPlace]).toEqual([
        caps,
        reach,
        frozen,
        takesPlace,
      ]);
      expect(child).toMatchObject({ result: { to: "record" }, afterwards: [], parentId: "parent" });
    },
  );

  test("lets only a gate that has passed move the branch of a batch", () => {
    expect(plan(ROLES.gate).result).toMatchObject({ name: "sixphase/features", onlyIfPassed: true });
    expect(plan(ROLES.attempt).result).toMatchObject({ name: "sixphase/run", onRemote: "nothing" });
  });
});

describe("a run that was stored before there were roles", () => {
  const stored = ({ snapshot, ...flags }) => ({
    id: "run",
    service,
    source: { repo: "/r", snapshot },
    ...flags,
  });
  const inBatch = { batch, frozen_files: ["feature_list.json", "sixphase.yaml", "sixphase.yml"] };
  const seed = { run_id: "other" };
  const FLAGS = {
    task: {},
    fork: { fork: { run_id: "other", iteration: 3, message: "More." } },
    shadow: { trial: { kind: "shadow", of: "other" } },
    trial: {
      trial: { kind: "evaluation", of: "eval-1", max_cost_usd: 10 },
      snapshot: { evaluation: "eval-1", index: 2, task: "sum" },
    },
    attempt: inBatch,
    review: { ...inBatch, seed },
    gate: { ...inBatch, seed, gate },
  };

  test.each(Object.entries({ ...FLAGS, grader: { ...FLAGS.trial, grades: seed } }))(
    "is read as a %s",
    (name, flags) => {
      expect(upgradeSpec(stored(flags))).toEqual({
        id: "run",
        service,
        source: { repo: "/r" },
        role: ROLES[name],
      });
    },
  );

  test.each(["task", "shadow", "trial", "attempt"])("is read as the child of a %s", (name) => {
    expect(upgradeSpec(stored({ ...FLAGS[name], parent_id: "parent" })).role).toEqual(childOf(ROLES[name]));
  });

  test("keeps the files that were frozen for a fork of an attempt, and for that fork's child", () => {
    const { frozen_files } = inBatch;
    for (const flags of [FLAGS.fork, { parent_id: "parent" }])
      expect(plan(upgradeSpec(stored({ ...flags, frozen_files })).role).frozen.files).toEqual(frozen_files);
  });

  test("still starts the shadow that was drawn for it", () => {
    const decision = { flag: "f", value: false, decided_by: "config" };
    const shadow = { ...stored(FLAGS.shadow), id: "shadow" };
    const { role, successor } = upgradeSpec(stored({ experiment: { ...decision, shadow } }));
    expect(roleFields(role).experiment).toEqual({ ...decision, shadow_run_id: "shadow" });
    expect(successor).toMatchObject({ id: "shadow", role: ROLES.shadow });

    const { afterwards: _, ...state } = initialState("run", { hasShadow: true }, {});
    expect(upgradeState(state).afterwards).toEqual([{ name: "startShadow", input: { runId: "run" } }]);
    expect(plan(role).afterwards).toEqual(upgradeState(state).afterwards);
  });

  test("still wakes its batch", () => {
    const { afterwards: _, ...state } = initialState("run", {}, {});
    expect(upgradeState({ ...state, batchId: batch.id }).afterwards).toEqual(plan(ROLES.attempt).afterwards);
  });

  test("still forgets its files after a rollback, unless that failed", () => {
    const result = { type: "tool_result", tool: "rollback", is_error: false };
    expect(upgradeEvent(result).reverted).toBe(true);
    expect(upgradeEvent({ ...result, is_error: true }).reverted).toBeUndefined();
  });
});
