import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { Client } from "sixphase";
import { beforeAll, expect, test } from "vitest";
import { json, use } from "../stand-in/replies.js";
import { BUGGY, FIX, repoWith } from "../support/files.js";
import { until } from "../support/process.js";
import { KEY, useService } from "../support/service.js";

const service = useService();
let document;

beforeAll(async () => {
  document = await (await fetch(`${service.url}/api/openapi.json`)).json();
});

/** Makes a request, and holds both it and its reply to the document. */
async function described(method, template, values = [], body = undefined) {
  const path = values.reduce((text, value) => text.replace(/\{\w+\}/, value), template);
  const response = await service.request(method, path, body, { accept: "application/json" });
  const { requestBody, responses } = document.paths[`/${template.split("?")[0]}`][method.toLowerCase()];
  const expectFit = ({ schema }, value) => {
    const fits = new Ajv2020({ strict: false }).compile({ ...schema, components: document.components });
    expect(fits(value) || fits.errors, `${method} ${template}`).toBe(true);
  };
  if (body && response.ok) expectFit(requestBody.content["application/json"], body);
  const reply = await response.json();
  const type = response.headers.get("content-type").split(";")[0];
  expectFit(responses[response.ok ? response.status : "default"].content[type], reply);
  return reply;
}

test("the document needs no key, and is valid OpenAPI 3.1", async () => {
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  expect(document.paths["/runs"].post.requestBody.content["application/json"].schema.required).toEqual([
    "task",
  ]);
  expect(document.components.schemas.Run.required).toContain("verified");
});

test("replies about a run are as it describes", async () => {
  const { marker } = service.model.script({ action: [FIX, use("ask_user", { question: "More?" })] });
  const { id } = await described("POST", "runs", [], { task: marker, repo: repoWith(BUGGY) });
  const question = await until(async () => (await described("GET", "runs/{id}", [id])).pending_approvals[0]);
  await described("POST", "runs/{id}/resume", [id]);
  await described("POST", "runs/{id}/approvals/{approval_id}", [id, question.id], { decision: "deny" });
  await until(async () => (await described("GET", "runs/{id}", [id])).stop_reason);
  await described("GET", "runs/{id}/events", [id]);
  await described("GET", "runs");
  await described("POST", "runs/{id}/fork", [id], { iteration: 0 });
  expect((await described("POST", "runs/{id}/messages", [id], { text: "Late." })).status).toBe(409);
  await described("POST", "mend", [], { dry_run: true });
  await described("POST", "prune", [], { dry_run: true });
});

test("replies about features are as it describes", { tags: "slow" }, async () => {
  const isCritic = ({ headers }) => headers["x-sixphase-workflow"] === "critic";
  const { marker } = service.model.script({
    action: (request) => json(isCritic(request) ? { verdict: "reject", reasons: ["No."] } : {}),
  });
  const list = JSON.stringify([{ description: marker, passes: false }]);
  const repo = repoWith({ "feature_list.json": list, "sixphase.yaml": "checks: ['true']\ne2e: 'true'\n" });
  const { id } = await described("POST", "features", [], { repo });
  await until(async () => (await described("GET", "features/{id}", [id])).features[0].attempts[0]?.outcome);
  await described("GET", "features?repo={repo}", [encodeURIComponent(repo)]);
  await described("GET", "feature-batches");
  await described("GET", "options");
  await described("GET", "feature-retries/poison");
});

test("the package's client runs a task to its end", async () => {
  const client = new Client({ url: service.url, key: KEY });
  const { id } = await client.start({
    task: service.model.script({ action: [FIX] }).marker,
    repo: repoWith(BUGGY),
  });
  const types = [];
  for await (const event of client.events(id)) types.push(event.type);
  expect(types.at(-1)).toBe("finished");
  expect((await client.get(id)).verified).toBe(true);
});
