// `npm run bench`. Vitest runs the rows, since the rig that starts Sixphase and cleans up after it is the tests' own.

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startVitest } from "vitest/node";
import { findMissing } from "./needs.mjs";
import { toMarkdown } from "./report.mjs";

const ROWS = [
  "overhead",
  "growth",
  "bytes",
  "first-thought",
  "retrieval",
  "crowd",
  "streams",
  "edit",
  "setup",
  "proof",
  "night",
  "list",
  "start-up",
  "outage",
  "cache",
  "storage",
  "instances",
];
const RESULTS = join(import.meta.dirname, "results");
const USAGE = `Usage: npm run bench -- [--only ROW,ROW] [--quick] [--whole-engine-run]\nRows: ${ROWS.join(", ")}`;

const { only, quick, wholeEngineRun } = readOptions();
const missing = findMissing(only);
if (missing.length > 0) refuse(missing.join("\n"));

const startedAt = Date.now();
mkdirSync(RESULTS, { recursive: true });
const rows = ROWS.filter((name) => only.includes(name));
const fileOf = (name) => join(RESULTS, `${name}.json`);
for (const name of rows) rmSync(fileOf(name), { force: true });

const vitest = await startVitest("test", [], {
  config: false,
  watch: false,
  root: import.meta.dirname,
  include: rows.map((name) => `rows/${name}.bench.ts`),
  fileParallelism: false,
  testTimeout: 1_800_000,
  hookTimeout: 120_000,
  reporters: ["verbose"],
  provide: { quick, wholeEngineRun, results: RESULTS },
});
await vitest.close();

const results = {
  date: new Date(startedAt).toISOString(),
  command: ["npm run bench", ...process.argv.slice(2)].join(" ").replace(" --", " -- --"),
  hardware: `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${type()}, Node ${process.versions.node}`,
  seconds: Math.round((Date.now() - startedAt) / 1000),
  quick,
  rows: rows.map((name) =>
    existsSync(fileOf(name)) ? JSON.parse(readFileSync(fileOf(name))) : { name, failed: true },
  ),
};
const markdown = toMarkdown(results);
writeFileSync(join(RESULTS, "results.json"), `${JSON.stringify(results, null, 2)}\n`);
writeFileSync(join(RESULTS, "results.md"), markdown);
console.log(`${markdown}\nSaved as results.md and results.json in ${RESULTS}`);

function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        only: { type: "string", multiple: true, default: ROWS },
        quick: { type: "boolean", default: false },
        "whole-engine-run": { type: "boolean", default: false },
      },
    });
    const only = values.only.flatMap((list) => list.split(","));
    const unknown = only.find((name) => !ROWS.includes(name));
    if (unknown !== undefined) throw new Error(`There is no row "${unknown}".`);
    return { only, quick: values.quick, wholeEngineRun: values["whole-engine-run"] };
  } catch (error) {
    refuse(`${error.message}\n${USAGE}`);
  }
}

function refuse(message) {
  console.error(message);
  process.exit(2);
}
