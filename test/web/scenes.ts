// Scripted runs that put most of the page to use, for the tests and for the picture in the docs.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, calls, json, say, use } from "../stand-in/replies.js";
import { ACCEPT, batchEnded, featureProject, reject, startBatch, writing } from "../support/features.js";
import { BUGGY, FIX, folderWith, git, repoWith } from "../support/files.js";
import { PROJECT } from "../support/process.js";
import { rewriting } from "../support/sums.js";

export const CONFIG = {
  "workflows.yaml": `
workflows:
  coder: { permissions: { shell_exec: true }, context_budget: 12000 }
  reviewed: { plan_review: true }
`,
};

function namedRepo(name, files) {
  const repo = join(folderWith(), name);
  git(repoWith(files), "clone", "-q", ".", repo);
  return repo;
}

/** It reads, has a plan sent back, edits, and then waits for the approval of a command. */
export async function waitingRun(service) {
  const plan = "add.sh subtracts where SPEC.md asks for the sum. Change the operator, then";
  const proceed = json({ verdict: "proceed", gaps: [] });
  const run = await service.start(
    {
      thinking: [
        say("Read the script and its spec before changing anything."),
        say(`${plan} answer.`),
        say(`${plan} run the checks and try a negative number.`),
        say("The checks pass. They do not cover negative numbers, so try one by hand."),
      ],
      critique: [proceed, json({ verdict: "revise", gaps: ["The plan answers without running anything."] })],
      action: [
        calls(call("read_file", { path: "add.sh" }), call("read_file", { path: "SPEC.md" })),
        calls(...FIX.content, call("run_test_suite")),
        use("run_command", { command: "sh add.sh -2 3" }),
        say("add.sh now adds its arguments, negative ones included."),
      ],
    },
    { repo: namedRepo("calculator", BUGGY), task: "Make add.sh print the sum", thinking_level: "high" },
  );
  await run.seen("approval");
  return run;
}

/** One feature is rejected and then accepted, one never passes its gate, and one depends on that. */
export async function endedBatch(service) {
  const features = [{ id: "login" }, { id: "search" }, { id: "export", depends_on: ["search"] }];
  const { repo } = featureProject(service.model, features, {
    coder: (id, count) => writing({ [`${id}.txt`]: id === "search" ? `no ${count}\n` : "ok\n" }),
    critic: (id, count) => (id === "login" && count === 1 ? reject("A wrong password is let in.") : ACCEPT),
  });
  return batchEnded(service, await startBatch(service, { repo }));
}

const DEMO = Object.fromEntries(
  ["SPEC.md", "package.json", "src/split.js", "test/split.test.js"].map((path) => [
    path,
    readFileSync(join(PROJECT, "demo", path), "utf8"),
  ]),
);

export const SPLIT = `export function splitBill(cents, people) {
  if (people < 1) throw new RangeError("A bill needs someone to pay it.");
  const share = Math.floor(cents / people);
  // The first few pay a cent more, so that the shares add up.
  return Array.from({ length: people }, (_, index) => share + (index < cents % people ? 1 : 0));
}
`;

const REFUSES = `
test("a bill for nobody is refused", () => {
  assert.throws(() => splitBill(900, 0), RangeError);
});
`;

const ANSWER = `\`splitBill\` rounded each share, so a cent could be **lost or invented**. It now:

- rounds down, and gives the cents that are left to the first payers
- throws a \`RangeError\` if there is nobody to pay`;

/** It mends the demo's project and adds a test, with any `more` files, and is proven. */
export function provenRun(service, more = {}) {
  const change = {
    "src/split.js": SPLIT,
    "test/split.test.js": DEMO["test/split.test.js"] + REFUSES,
    ...more,
  };
  return service.run(
    {
      thinking: say("Rounding each share is the fault. Round down, and share out the remainder."),
      action: [rewriting(change, DEMO), say(ANSWER)],
      summary: say(
        "The failing test showed that the shares did not add up to the bill. Rounding was the cause.",
      ),
    },
    {
      repo: namedRepo("split-the-bill", DEMO),
      task: "Stop splitBill from losing cents, and refuse a bill for nobody",
    },
  );
}
