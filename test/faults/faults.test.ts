// test/faults/README.md says how to choose schedules with FAULT, FAULTS, FAULT_SAMPLE, FAULT_SHARD and FAULT_SEED.

import { describe, expect, test } from "vitest";
import { BREAKS } from "./breaks.js";
import { failuresOf } from "./checks.js";
import { runGroup } from "./group.js";
import { SCENARIOS } from "./scenarios/index.js";
import { namesFor, sampleOf, scheduleNamed, shardOf } from "./schedules.js";
import { runUndisturbed } from "./undisturbed.js";

const SCHEDULES_PER_PROCESS = 24;
const { FAULT, FAULTS = "", FAULT_SEED = "1", FAULT_SAMPLE = "Infinity", FAULT_SHARD = "1/1" } = process.env;
/** A process works on one core, and spends part of its time waiting for timers. */
const GROUPS_AT_ONCE = Number(process.env.FAULT_PROCESSES ?? 3);
const [shard, shards] = FAULT_SHARD.split("/").map(Number);
if (!(shard >= 1 && shard <= shards))
  throw new Error(`FAULT_SHARD is "${FAULT_SHARD}". Give one such as 3/20.`);

const named = (name) => scheduleNamed(name, SCENARIOS, FAULT_SEED);
const only = FAULT ? named(FAULT).scenario : SCENARIOS.find(({ name }) => FAULTS.startsWith(`^${name}:`));
const undisturbed = await runUndisturbed(only ? [only] : SCENARIOS);
const sound = [...undisturbed].filter(([, { failures }]) => Object.keys(failures).length === 0);
const all = sound.map(([scenario, { sites }]) => namesFor(scenario, sites, FAULT_SEED));

const isWanted = (name) => new RegExp(FAULTS).test(name) && shardOf(name, shards) === shard;
const sampled = (names) => sampleOf(names.filter(isWanted), Number(FAULT_SAMPLE), FAULT_SEED);
/** These have each caught a fault, so no sample leaves them out. */
const proven = Object.values(BREAKS).flatMap(({ schedules }) => schedules.filter(isWanted));
const chosen = [...new Set(FAULT ? [FAULT] : [...proven, ...all.flatMap(sampled)])].map(named);

const groups = [];
function group(index) {
  const schedules = chosen.slice(index * SCHEDULES_PER_PROCESS, (index + 1) * SCHEDULES_PER_PROCESS);
  groups[index] ??= runGroup(schedules, (trial) => failuresOf(trial, undisturbed.get(trial.scenario)));
  return groups[index];
}

function throwAny(failures) {
  const errors = Object.values(failures);
  if (errors.length > 0) throw errors.length === 1 ? errors[0] : new AggregateError(errors);
}

describe("with no fault, all is well in", () => {
  for (const [{ name }, { failures }] of undisturbed) test(name, () => throwAny(failures));
});

test.skipIf(only)("there are at least 10,000 schedules", () => {
  expect(new Set(all.flat()).size).toBeGreaterThanOrEqual(10_000);
});

test("some schedules are chosen", () => expect(chosen).not.toEqual([]));

describe(`with seed ${FAULT_SEED}, no harm comes to`, () => {
  for (const [position, { name }] of chosen.entries()) {
    test(name, async () => {
      const index = Math.floor(position / SCHEDULES_PER_PROCESS);
      for (let ahead = 0; ahead < GROUPS_AT_ONCE; ahead++) group(index + ahead).catch(() => {});
      throwAny((await group(index))[position % SCHEDULES_PER_PROCESS]);
    });
  }
});
