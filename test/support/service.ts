import { join } from "node:path";
import { afterAll, beforeAll, expect, inject } from "vitest";
import { DiskStorage } from "../../src/storage/disk.js";
import { StandIn } from "../stand-in/server.js";
import { serveEngine } from "./engine.js";
import { BUGGY, folderWith, repoWith, scratchRoot } from "./files.js";
import { environment, startCli, until } from "./process.js";

export const KEY = "service-key-for-tests-only";

const POISON_QUEUE = "feature-retries-poison";

async function peekOnDisk(home) {
  const storage = new DiskStorage(join(home, "engine/queues"));
  const { names } = await storage.list(POISON_QUEUE);
  return Promise.all(
    names.map(async (name) => JSON.parse(await storage.get(`${POISON_QUEUE}/${name}`)).text),
  );
}

export async function serveEmbedded(env) {
  const running = startCli(["serve", "--port", "0"], env);
  const [, url] = await running.printed(/Listening on (\S+)\n/);
  return { url, running, stop: () => running.kill() };
}

/** Reaches a service only through its URL and key, so that it serves for any engine. */
export class Service {
  request(method, path, body, headers = {}) {
    return fetch(`${this.url}/api/${path}`, {
      method,
      headers: { "x-functions-key": KEY, "content-type": "application/json", ...headers },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
  }

  async get(path) {
    const response = await this.request("GET", path, undefined, { accept: "application/json" });
    expect(response.status).toBe(200);
    return response.json();
  }

  /** Starts a run on `replies`. A `repo` of null is left out, and any other option goes into the request. */
  async start(
    replies = {},
    { files = BUGGY, repo = repoWith(files), task = "Fix the failing test", ...more } = {},
  ) {
    const script = this.model.script(replies);
    const response = await this.request("POST", "runs", {
      task: `${task} ${script.marker}`,
      repo: repo ?? undefined,
      ...more,
    });
    const record = await response.json();
    expect(response.status, record.detail).toBe(202);
    return new StartedRun(this, record.id, script, repo);
  }

  async run(replies, options) {
    return (await this.start(replies, options)).finished();
  }
}

export class StartedRun {
  constructor(service, id, script, repo) {
    Object.assign(this, { service, id, script, repo });
  }

  post(action, body) {
    return this.service.request("POST", `runs/${this.id}/${action}`, body);
  }

  async diff() {
    return (await this.service.request("GET", `runs/${this.id}/diff`)).text();
  }

  async refresh() {
    this.record = await this.service.get(`runs/${this.id}`);
    this.events = (await this.service.get(`runs/${this.id}/events?limit=5000`)).events;
    return this;
  }

  /** A stream ends with its run, and waiting on one costs the service far less than being polled. */
  async finished() {
    await until(async () => {
      await (await this.service.request("GET", `runs/${this.id}/events`)).arrayBuffer();
      return (await this.service.get(`runs/${this.id}`)).stop_reason;
    });
    return this.refresh();
  }

  async seen(type) {
    return until(async () => (await this.refresh()).all(type)[0]);
  }

  all(type) {
    return this.events.filter((event) => event.type === type);
  }

  phases(iteration) {
    return this.all("phase").flatMap((event) => (event.iteration === iteration ? event.phase : []));
  }

  get outputs() {
    return this.all("tool_result").map(({ output }) => output);
  }
}

export function useModel() {
  const model = new StandIn();
  beforeAll(() => model.start());
  afterAll(() => {
    model.stop();
    expect(model.violations).toEqual([]);
  });
  return model;
}

/** One service and one stand-in for a test file. `config` is the operator's config folder. */
export function useService(config = {}, moreEnv = {}) {
  const service = Object.assign(new Service(), { model: useModel(), configFolder: folderWith(config) });
  beforeAll(async () => {
    const settings = {
      SIXPHASE_KEY: KEY,
      SIXPHASE_REPOS: scratchRoot,
      SIXPHASE_CONFIG: service.configFolder,
    };
    service.env = environment(service.model, { ...settings, ...moreEnv });
    const isOnEngine = inject("host") === "engine";
    // Imported late, since Azure's SDKs are slow to load.
    const azurite = isOnEngine && (await (await import("./azurite.js")).startAzurite());
    if (azurite) service.env.AzureWebJobsStorage = azurite.connectionString;
    // The one thing that the API does not show, since an operator reads it in the storage account.
    service.poisonQueue = () =>
      azurite ? azurite.peek(POISON_QUEUE) : peekOnDisk(service.env.SIXPHASE_HOME);
    Object.assign(service, await (isOnEngine ? serveEngine : serveEmbedded)(service.env));
  });
  afterAll(() => service.stop?.());
  return service;
}
