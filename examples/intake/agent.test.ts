import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const home = mkdtempSync(join(tmpdir(), "intake-"));
after(() => rmSync(home, { recursive: true }));

/** Each turn has a process of its own, so only `home` can carry the conversation. */
function turn(request: { task: string; follows?: string; mistake?: object; correction?: string }) {
  const args = [join(import.meta.dirname, "scripted-turn.js"), home, JSON.stringify(request)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

test("asks only for what is missing, with a restart between turns", () => {
  const first = turn({ task: "My green tandem has a flat tyre." });
  assert.deepEqual(first.output.asks_for, ["day", "phone"]);
  assert.deepEqual(first.rejections, []);

  const second = turn({
    task: "I can bring it on Friday.",
    follows: first.id,
    mistake: { phone: "555-0199" },
    correction: 'never said "555-0199"',
  });
  assert.deepEqual(second.rejections, [
    'The customer never said "555-0199". Quote them, or ask for the phone.',
  ]);
  assert.deepEqual(second.output.asks_for, ["phone"]);

  const third = turn({
    task: "Ring me on 555-0142.",
    follows: first.id,
    mistake: { bike: null },
    correction: "The bike has been given",
  });
  assert.deepEqual(third.rejections, [
    'The bike has been given: "green tandem". Keep it, and do not ask again.',
  ]);
  assert.deepEqual(third.output.known, {
    bike: "green tandem",
    fault: "flat tyre",
    day: "Friday",
    phone: "555-0142",
  });
  assert.deepEqual(third.output.asks_for, []);
  assert.equal(third.verified, true);
});

test("gives no output if the model keeps to a detail that it made up", () => {
  const run = turn({ task: "I have a flat tyre.", mistake: { day: "Monday" }, correction: "(never shown)" });
  assert.deepEqual([run.verified, run.output, run.rejections.length], [false, null, 3]);
});
