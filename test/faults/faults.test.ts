// FAULTS is a regular expression that chooses schedules by name, and FAULT_SEED rolls other dice:
//   FAULTS='^torn append runs/ID/log.jsonl #7$' FAULT_SEED=1 npm run test:faults
// FAULT_SAMPLE is how many of them to run, which the seed draws.

import { describe, expect, test } from "vitest";
import { git } from "../support/files.js";
import { runBatch } from "./batch.js";
import { expectUnharmed } from "./invariants.js";
import { FINAL_FILES } from "./scenario.js";
import { sampleOf, schedulesFor } from "./schedules.js";

const RUNS_PER_HOST = 16;
const { FAULTS = "", FAULT_SEED = "1", FAULT_SAMPLE = "Infinity" } = process.env;

const [undisturbed] = await runBatch([{ lives: [] }]);
const schedules = schedulesFor(undisturbed.sites, FAULT_SEED);
const chosen = sampleOf(
  schedules.filter(({ name }) => new RegExp(FAULTS).test(name)),
  Number(FAULT_SAMPLE),
  FAULT_SEED,
);

const batches = [];
function batch(index) {
  batches[index] ??= runBatch(chosen.slice(index * RUNS_PER_HOST, (index + 1) * RUNS_PER_HOST));
  return batches[index];
}

test("the undisturbed run does what the scenario says, and gives at least 500 schedules", () => {
  expectUnharmed(undisturbed, undisturbed);
  expect(undisturbed.record.changed_files).toEqual([...Object.keys(FINAL_FILES), "old/unused.txt"].sort());
  for (const [path, text] of Object.entries(FINAL_FILES))
    expect(git(undisturbed.repo, "show", `${undisturbed.tree}:${path}`)).toBe(text);
  expect(new Set(schedules.map(({ name }) => name)).size).toBeGreaterThanOrEqual(500);
  expect(chosen.length, "schedules that FAULTS matches").toBeGreaterThan(0);
});

describe(`with seed ${FAULT_SEED}, a run is unharmed by`, () => {
  for (const [position, { kind, name }] of chosen.entries()) {
    test(`${kind}: ${name}`, async () => {
      const index = Math.floor(position / RUNS_PER_HOST);
      // A host works on one core, so the next batch runs beside this one.
      if ((index + 1) * RUNS_PER_HOST < chosen.length) batch(index + 1).catch(() => {});
      const trials = await batch(index);
      expectUnharmed(trials[position % RUNS_PER_HOST], undisturbed);
    });
  }
});
