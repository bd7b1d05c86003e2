import { join } from "node:path";
import { expect, test } from "vitest";
import { startAzurite } from "../support/azurite.js";
import { serveEngine } from "../support/engine.js";
import { folderWith } from "../support/files.js";
import { until } from "../support/process.js";
import { KEY } from "../support/service.js";

/** It has none of Sixphase's settings, and waits less than usual only so that the tests are quick. */
const durableTask = {
  storageProvider: {
    maxQueuePollingInterval: "00:00:01",
    controlQueueVisibilityTimeout: "00:01:00",
    workItemQueueVisibilityTimeout: "00:01:00",
  },
};

async function serveGuest(azurite, { extensions, env } = {}) {
  const folder = folderWith({
    "host.json": JSON.stringify({ version: "2.0", extensions: { durableTask, ...extensions } }),
    "package.json": JSON.stringify({ main: join(import.meta.dirname, "guest-app.mjs") }),
  });
  const settings = { PATH: process.env.PATH, HOME: folderWith(), SIXPHASE_KEY: KEY, ...env };
  const host = await serveEngine({ ...settings, AzureWebJobsStorage: azurite.connectionString }, folder);
  const prefix = extensions?.http ? "" : "/api";
  const post = async (name, body = {}) => {
    const response = await fetch(`${host.url}${prefix}/own/${name}`, {
      method: "POST",
      body: JSON.stringify(body),
    });
    expect(response.status, host.running.stderr).toBe(200);
    return response.json();
  };
  return { ...host, post, client: (method, ...args) => post("client", { method, args }) };
}

test("a program's own app runs its agents beside its own functions, with no setting of Sixphase's", async () => {
  const { post, client, url } = await serveGuest(await startAzurite());
  const { id, status, pending_approvals } = await post("run", { workflow: "desk", task: "Who is 7?" });
  expect(status).toBe("waiting");
  const first = await post("answer", { id, approval: pending_approvals[0].id });
  expect(first).toMatchObject({
    verified: true,
    output: { found: ["Customer 7", "Answer: Helped."], turns: 1 },
  });
  expect((await post("run", { follows: id, task: "And now?" })).output.turns).toBe(2);

  const own = await post("begin");
  expect(await until(async () => (await post("status", { id: own })).output)).toBe("The program's own");
  expect((await fetch(`${url}/api/api/health`)).status).toBe(404);
  await until(async () => (await client("prune", { older_than_days: 0 })).removed.includes(id));
});

test("an instance that lacks a run's tools says so, and the run goes on once they are back", {
  tags: "exhaustive",
}, async () => {
  const azurite = await startAzurite();
  const before = await serveGuest(azurite);
  const { id, pending_approvals } = await before.post("run", { workflow: "desk", task: "Who is 7?" });
  await before.running.kill("SIGTERM");

  const options = { extensions: { http: { routePrefix: "" } }, env: { WITHOUT_CODE: "1", WITH_ROUTES: "1" } };
  const without = await serveGuest(azurite, options);
  const answer = await fetch(`${without.url}/api/runs/${id}/approvals/${pending_approvals[0].id}`, {
    method: "POST",
    headers: { "x-functions-key": KEY },
    body: JSON.stringify({ decision: "approve" }),
  });
  expect(answer.status).toBe(202);
  const { reason } = await until(async () => (await without.client("get", id)).delay);
  expect(reason).toContain("needs the tool look_up");
  await without.running.kill("SIGTERM");

  const after = await serveGuest(azurite);
  await until(async () => (await after.client("get", id)).stop_reason);
  expect((await after.client("get", id)).output.found[0]).toBe("Customer 7");
});
