import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readSuite } from "../../src/jobs/evaluations/read-suite.js";
import { folderWith } from "../support/files.js";

const { tasks } = await readSuite("starter");
const written = parse(readFileSync(new URL("../../suites/starter.yaml", import.meta.url), "utf8")).tasks;

function passes({ command, prints = "" }, files) {
  const options = { cwd: folderWith(files), env: { PATH: process.env.PATH }, encoding: "utf8" };
  const { status, stdout } = spawnSync("sh", ["-c", command], options);
  return status === 0 && stdout.includes(prints);
}

test("the starter suite has 20 tasks, and its solutions are not sent", () => {
  expect(tasks).toHaveLength(20);
  expect(tasks.filter((task) => "solution" in task)).toEqual([]);
});

test.for(tasks)(
  "$id fails its hidden checks before its reference fix, and passes after",
  { tags: "exhaustive" },
  (task) => {
    const { id, files, hidden_files, hidden_checks } = task;
    const { solution } = written.find((each) => each.id === id);
    expect(passes(hidden_checks[0], { ...files, ...hidden_files })).toBe(false);
    expect(passes(hidden_checks[0], { ...files, ...solution, ...hidden_files })).toBe(true);
    expect(passes({ command: "node test/basic.test.js" }, { ...files, ...solution })).toBe(true);
  },
);
