// What a process has only one of, and each world needs its own.

import fs from "node:fs";
import { context, never } from "./world.mjs";

const write = process.stderr.write.bind(process.stderr);
process.stderr.write = (text, ...more) => {
  const world = context.getStore();
  return world ? world.tell({ type: "said", text: String(text) }) : write(text, ...more);
};

const { fetch } = globalThis;
globalThis.fetch = (...args) => (context.getStore()?.isFrozen ? never() : fetch(...args));

// After a loss of power, the machine has started again.
const { readFileSync } = fs;
fs.readFileSync = (path, ...more) => {
  const boots = path === "/proc/sys/kernel/random/boot_id" && context.getStore()?.boots;
  const real = readFileSync(path, ...more);
  return boots ? `${real.trim()}-${boots}\n` : real;
};
