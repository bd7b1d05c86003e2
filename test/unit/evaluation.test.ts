import { expect, test } from "vitest";
import { resultsOf } from "../../src/jobs/evaluations/results.js";
import { interleave } from "../../src/jobs/evaluations/start.js";

const tasks = (count) => Array.from({ length: count }, (_, index) => index);
const graded = (count, variants, repeats, passes) =>
  resultsOf(
    variants,
    interleave(tasks(count), variants, repeats).map((trial) => ({
      ...trial,
      status: passes(trial) ? "passed" : "failed",
    })),
  );

test("wherever the order is cut, no variant is more than one trial ahead, and none always goes first", () => {
  const trials = interleave(tasks(4), ["off", "low", "high"], 3);
  const counts = { off: 0, low: 0, high: 0 };
  for (const { variant } of trials) {
    counts[variant]++;
    expect(Math.max(...Object.values(counts)) - Math.min(...Object.values(counts))).toBeLessThanOrEqual(1);
  }
  expect(new Set(trials.map((trial) => JSON.stringify(trial))).size).toBe(36);
  expect([0, 3, 6].map((index) => trials[index].variant)).toEqual(["off", "low", "high"]);
});

test("repeating the same tasks neither narrows the interval nor makes a difference significant", () => {
  const passes = ({ task, variant }) => variant === "high" || task < 5;
  const [once, often] = [1, 50].map((repeats) => graded(10, ["low", "high"], repeats, passes));
  expect(often.results[0].interval).toEqual(once.results[0].interval);
  expect(once.results[0].interval).toEqual({
    low: expect.closeTo(0.2366, 3),
    high: expect.closeTo(0.7634, 3),
  });
  expect(often.conclusions).toEqual([
    "Too few runs to tell low and high apart: of 10 tasks, low did better on 0 and high on 5 (p = 0.063). It takes at least 6 on which they differ.",
  ]);
});

test("six tasks that differ one way settle one pair, but not one pair among three", () => {
  const passes = ({ variant }) => variant === "high";
  expect(graded(6, ["low", "high"], 1, passes).conclusions[0]).toMatch(/^high passes more often than low/);
  expect(graded(6, ["off", "low", "high"], 1, passes).comparisons.map(({ better }) => better)).toEqual([
    null,
    null,
    null,
  ]);
});

test("each task weighs the same, and trials that were not graded weigh nothing", () => {
  const trials = [
    ["a", "passed"],
    ["a", "passed"],
    ["a", "passed"],
    ["b", "failed"],
    ["b", "error"],
    ["c", "cut_off"],
    ["d", "ungraded"],
  ];
  const { results } = resultsOf(
    ["low"],
    trials.map(([task, status]) => ({ task, status, variant: "low" })),
  );
  expect(results).toMatchObject([{ tasks: 2, pass_rate: 0.5, errors: 1, unfinished: 1, ungraded: 1 }]);
});
