// `npm run measure:storage` prints the counts that docs/status.md gives.

import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { held, say, use } from "../stand-in/replies.js";
import { FIX } from "../support/files.js";
import { until } from "../support/process.js";
import { useMeteredService } from "./storage-meter.js";

const SHORT = 4;
const LONG = 20;
const WATCH_SECONDS = 30;
/** Long enough for polling to have slowed to its idle rate. */
const SETTLE_MS = 5000;

const service = useMeteredService();

async function counted(work) {
  const [from, startedAt] = [service.requests.length, performance.now()];
  await work();
  const made = service.requests.slice(from);
  const counts = {};
  for (const { service: kind, name } of made) {
    counts[`${kind} | ${name}`] = (counts[`${kind} | ${name}`] ?? 0) + 1;
  }
  const toLedger = made.filter(
    ({ name, path }) => name === "Append Block" && path.includes("/spend/"),
  ).length;
  return { counts, toLedger, minutes: (performance.now() - startedAt) / 60_000 };
}

async function watch() {
  await sleep(SETTLE_MS);
  return counted(() => sleep(WATCH_SECONDS * 1000));
}

/** A run that edits and reads by turns. Its end is seen in storage, since asking the API would add to the counts. */
async function runOf(iterations) {
  const steps = Array.from({ length: iterations - 2 }, (_, index) =>
    index % 2
      ? use("read_file", { path: `note-${index - 1}.txt` })
      : use("write_file", { path: `note-${index}.txt`, content: `${index}\n` }),
  );
  let run;
  const measured = await counted(async () => {
    run = await service.start({ action: [...steps, FIX, say("Done.")] });
    const isEnd = ({ name, path }) => name === "Delete Blob" && path.endsWith(`/unfinished/${run.id}`);
    await until(() => service.requests.some(isEnd));
    await sleep(SETTLE_MS);
  });
  expect((await run.finished()).record).toMatchObject({ verified: true, iterations });
  return measured;
}

test("storage transactions", async () => {
  await runOf(SHORT); // Creates the containers, and lets the engine take its partitions.
  const idle = await watch();
  const short = await runOf(SHORT);
  const long = await runOf(LONG);

  const slowReply = held(say("Done."));
  const slowRun = await service.start({ action: [FIX, slowReply] });
  await slowReply.requested;
  const waiting = await watch();
  slowReply.release();
  await slowRun.finished();

  const names = new Set([idle, short, long, waiting].flatMap(({ counts }) => Object.keys(counts)));
  const rows = [...names].sort().map((name) => {
    const idleRate = (idle.counts[name] ?? 0) / idle.minutes;
    const beyondIdle = ({ counts, minutes }) => (counts[name] ?? 0) - idleRate * minutes;
    const perIteration = (beyondIdle(long) - beyondIdle(short)) / (LONG - SHORT);
    const perRun = beyondIdle(short) - SHORT * perIteration;
    return [name, perRun, perIteration, beyondIdle(waiting) / waiting.minutes, idleRate];
  });
  const total = [1, 2, 3, 4].map((column) => rows.reduce((sum, row) => sum + row[column], 0));
  const line = ([name, ...figures]) => `| ${name} | ${figures.map((each) => each.toFixed(1)).join(" | ")} |`;
  const head = "| Service | Operation | Per run | Per iteration | Per minute in a step | Per idle minute |";
  process.stdout.write(`\n${[head, ...rows.map(line), line(["all | ", ...total])].join("\n")}\n`);
  process.stdout.write(`A run of ${LONG} iterations appends to the daily ledger ${long.toLedger} times.\n`);
});
