import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll } from "vitest";
import { API_KEY } from "../stand-in/server.js";
import { folderWith } from "./files.js";
import { hasSandbox } from "./sandbox.js";

export const PROJECT = join(import.meta.dirname, "../..");
export const CLI = join(PROJECT, "dist/src/cli/main.js");

const started = new Set();
afterAll(() => Promise.all([...started].map((running) => running.kill())));

/** Built from nothing, so that no real key or setting of the developer's reaches a test. */
export function environment(model, more = {}) {
  return {
    PATH: process.env.PATH,
    HOME: folderWith(),
    TMPDIR: folderWith(),
    SIXPHASE_HOME: folderWith(),
    ANTHROPIC_API_KEY: API_KEY,
    ANTHROPIC_BASE_URL: model.url,
    ...(!hasSandbox && { SIXPHASE_SANDBOX: "none" }),
    ...more,
  };
}

export function launch(program, args, options) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "pipe"], ...options });
  const running = { child, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      running[name] += chunk;
    });
  }
  running.ended = once(child, "close").then(([code, signal]) => {
    started.delete(running);
    return Object.assign(running, { code, signal, hasEnded: true });
  });
  running.kill = (signal = "SIGKILL") => {
    // A detached child leads a process group, which goes with it.
    if (options?.detached && child.exitCode === null && !child.signalCode) process.kill(-child.pid, signal);
    else child.kill(signal);
    return running.ended;
  };
  running.printed = (pattern) =>
    until(() => {
      const match = (running.stderr + running.stdout).match(pattern);
      if (!match && running.hasEnded)
        throw new Error(`Ended without printing ${pattern}:\n${running.stderr}${running.stdout}`);
      return match;
    });
  started.add(running);
  return running;
}

export const startCli = (args, env, cwd) => launch(process.execPath, [CLI, ...args], { env, cwd });
export const cli = (args, env, cwd) => startCli(args, env, cwd).ended;

/** Asks less often as the wait grows, since each question takes time from the process that is being waited for. */
export async function until(probe, limitMs = 250_000) {
  const start = Date.now();
  for (let waited = 0; waited < limitMs; waited = Date.now() - start) {
    const value = await probe();
    if (value) return value;
    await sleep(Math.min(25 + waited / 8, 500));
  }
  throw new Error(`Gave up waiting for: ${probe}`);
}

/** A `sleep` that no other test runs, so that it can be found by its command line. */
export function uniqueSleep() {
  const command = `sleep 300.${process.pid}${String(process.hrtime.bigint()).slice(-9)}`;
  const count = () =>
    execFileSync("ps", ["-axww", "-o", "command="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => line.trim() === command).length;
  return { command, count };
}
