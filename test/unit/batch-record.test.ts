import { expect, test } from "vitest";
import { startFeaturesSchema } from "../../src/api/schemas.js";
import { withTrueEnding } from "../../src/jobs/evaluations/ending.js";
import { nextSteps } from "../../src/jobs/features/next.js";
import { spendingOn } from "../../src/jobs/features/spending.js";
import { upgradeRecord } from "../../src/jobs/features/upgrade.js";
import { newRunId } from "../../src/runs/id.js";

test.each([
  [{}, { push: true }, "--push"],
  [{ remote: { publish: true } }, { pull_request: true }, "--pull-request"],
])("the next batch has this one's options, and goes as far as it did: %j", (upstream, delivery, flag) => {
  const spec = {
    source: { kind: "folder", repo: "/srv/shop", upstream },
    profile: { detection: { within: "api" } },
    follows: "refs/heads/main",
    from_spec: { file: "api/SPEC.md" },
    only: ["A"],
    is_unattended: true,
    known_failures: "accept",
    coder: { workflow: { name: "builder" } },
    limits: { workflow: "coder", require: "proven", max_cost_usd: 7 },
  };
  const record = { status: "failed", preparation: [], features: [{ status: "failed" }], audit: [] };
  const [{ command, action }] = nextSteps(record, spec);
  expect(command).toContain(flag);
  expect(startFeaturesSchema.parse(action.request)).toEqual({
    repo: "/srv/shop/api",
    ref: "main",
    spec: "SPEC.md",
    only: ["A"],
    unattended: true,
    known_failures: "accept",
    workflow: "builder",
    require: "proven",
    max_cost_usd: 7,
    retry: true,
    ...delivery,
  });
});

test("a record from an earlier release learns which attempts its batch paid for, and which are paused", () => {
  const began = Date.parse("2026-12-01T00:00:00Z");
  const attempts = [
    { run_id: newRunId(began - 1000), outcome: "rejected", cost_usd: 2 },
    { run_id: newRunId(began + 1000), outcome: null, cost_usd: 0.5 },
  ];
  const [feature] = upgradeRecord({
    created_at: new Date(began).toISOString(),
    features: [{ attempts }],
  }).features;
  expect(feature).toMatchObject({ details: [], attempts: [{ paused: false }, { paused: true }] });
  expect(spendingOn(feature.attempts)).toEqual({ own: 0.5, earlier: 2 });
});

test("an earlier batch's model with no price leaves this batch's cost known", () => {
  const attempts = [
    { cost_usd: null, batch_cost_usd: 0 },
    { cost_usd: 1, batch_cost_usd: 1 },
  ];
  expect(spendingOn(attempts)).toEqual({ own: 1, earlier: null });
});

test.each([
  [["error", "cut_off"], "stopped"],
  [["error", "failed"], "completed"],
  [["ungraded"], "completed"],
])("an evaluation whose trials end as %j is %s", (statuses, status) => {
  const trials = statuses.map((one) => ({ status: one }));
  expect(withTrueEnding({ status: "completed", error: null, trials }).status).toBe(status);
});
