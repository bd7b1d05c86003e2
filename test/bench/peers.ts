import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "vitest";
import { folderWith, git } from "../support/files.js";
import { environment, launch } from "../support/process.js";
import { TASKS } from "./task.js";

const SILENT = { LANGSMITH_TRACING: "false", LANGCHAIN_TRACING_V2: "false" };
const SIZE_TOLERANCE = 0.01;

/** Sixphase's first two requests, from which the peers take the prompt, the tools and the settings. */
export async function captureRequests(model, sixphase, repo) {
  const script = await model.script(TASKS.reading(2), { keepsBodies: true });
  await sixphase.perform(script, repo);
  const { bodies } = await script.seen();
  return { marker: script.marker, thinking: bodies["first thinking"], action: bodies["first action"] };
}

/** A contender from peers/, in a process of its own as Sixphase is. */
export async function servePeer(model, name, settings = {}) {
  const running = launch(process.execPath, [join(import.meta.dirname, "peers/serve.mjs"), name], {
    env: environment(model, { ...SILENT, ...settings }),
  });
  const [, url] = await running.printed(/Listening on (\S+)\n/);
  return {
    stop: () => running.kill(),
    async post(job) {
      const response = await fetch(url, { method: "POST", body: JSON.stringify(job) });
      if (!response.ok) throw new Error(`${name} failed: ${await response.text()}`);
      return response.json();
    },
  };
}

/** One that does a script's task in a clone, with Sixphase's own requests. */
export async function startPeer(model, requests, name, settings) {
  const { stop, post } = await servePeer(model, name, settings);
  return {
    stop,
    perform({ marker }, repo) {
      const folder = folderWith();
      git(repo, "clone", "-q", ".", join(folder, "checkout"));
      const parse = (body) => JSON.parse(body.replace(requests.marker, marker));
      return post({ folder, thinking: parse(requests.thinking), action: parse(requests.action) });
    },
  };
}

export async function startTemporalServer() {
  const port = await freePort();
  const flags = [
    ["--headless", "--ip", "127.0.0.1", "--port", String(port)],
    ["--db-filename", join(folderWith(), "temporal.db")],
    ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"],
    // By default it looks for new tasks 20 times a second, which adds up to 50 ms to each.
    ["--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"],
    ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"],
  ];
  const running = launch("temporal", ["server", "start-dev", ...flags.flat()], {
    env: { PATH: process.env.PATH, HOME: folderWith(), TEMPORAL_VERSION_CHECK_DISABLED: "1" },
  });
  await running.printed(/Server: /);
  return { address: `127.0.0.1:${port}`, stop: () => running.kill() };
}

/** The same calls in the same order, each of the same size to within 1%. Sixphase's closing summary is extra. */
export function expectSameWork(name, calls, floorCalls) {
  const ofLoop = calls.filter(({ phase }) => phase !== "summary");
  const phases = (some) => some.map(({ phase }) => phase);
  expect(phases(ofLoop), `${name}'s calls`).toEqual(phases(floorCalls));
  const differences = ofLoop.map(({ bytes }, index) => Math.abs(bytes / floorCalls[index].bytes - 1));
  expect(Math.max(...differences), `${name}'s request sizes`).toBeLessThan(SIZE_TOLERANCE);
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
