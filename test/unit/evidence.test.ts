import { expect, test } from "vitest";
import { loadConfig } from "../../src/app.js";
import { advise } from "../../src/jobs/evidence/advice.js";
import { confidenceInterval, signTest } from "../../src/jobs/evidence/statistics.js";
import { folderWith } from "../support/files.js";

const thresholds = (await loadConfig(undefined)).service.report;

test.for([
  [0, 10, 0, 0.2775],
  [5, 10, 0.2366, 0.7634],
  [20, 20, 0.8389, 1],
])("%i of %i has the Wilson interval %f to %f", ([successes, trials, low, high]) => {
  expect(confidenceInterval(successes, trials)).toEqual([expect.closeTo(low, 4), expect.closeTo(high, 4)]);
});

test.for([
  [0, 0, 1],
  [5, 0, 2 / 32],
  [1, 9, 22 / 1024],
  [2000, 2000, 1],
])("%i wins to %i has a p of %f", ([wins, losses, p]) => {
  expect(signTest(wins, losses)).toBeCloseTo(p, 6);
});

test.for([
  [{ runs: 19, hallucinations: 19 }, "too_few_runs"],
  [{ runs: 20, hallucinations: 2, errors: 3 }, "none"],
  [{ runs: 20, hallucinations: 3 }, "more_reasoning"],
  [{ runs: 20, errors: 4 }, "more_reasoning"],
  [{ runs: 20, critiques: 5, revised: 1 }, "lower_level"],
  [{ runs: 20, critiques: 5, revised: 2 }, "none"],
  [{ runs: 20, critiques: 5, errors: 4 }, "more_reasoning"],
])(
  "%o gets the advice %s",
  ([{ runs, hallucinations = 0, errors = 0, critiques = 0, revised = 0 }, kind]) => {
    const figures = {
      classes: { hallucination: { rate: hallucinations / runs }, reasoning_error: { rate: errors / runs } },
      critiques: { count: critiques * runs, revised },
    };
    const records = Array(runs).fill({
      variant: critiques ? "high" : "low",
      critiques: { count: critiques },
    });
    expect(advise(figures, records, thresholds).map((advice) => advice.kind)).toEqual([kind]);
  },
);

test("shadowing a workflow that hooks guard must be asked for in so many words", async () => {
  const yaml = "defaults: { shadow: { variant: high, share: 1 }, hooks: { before_tool: [./guard] } }";
  await expect(loadConfig(folderWith({ "workflows.yaml": yaml }))).rejects.toThrow("without_hooks");
});
