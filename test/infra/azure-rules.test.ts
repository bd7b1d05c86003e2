import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv2019 from "ajv/dist/2019.js";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { PROJECT } from "../support/process.js";
import { minutesIn, RULES } from "./azure-rules.js";
import { compile, predict, VARIABLES } from "./deployment.js";

const read = (path) => readFileSync(join(PROJECT, path), "utf8");
const brokenBy = (deployment) =>
  Object.entries(RULES).flatMap(([rule, check]) => check(deployment).map((name) => `${rule}: ${name}`));

/** The longest name that azd allows, with each kind of character that it allows, and the worst one last. */
const WORST_NAME = "-_(A9)--".padEnd(63, "Z").concat(".");

let compiled;
let deployments;
beforeAll(() => {
  compiled = ["main.bicep", "app.bicep"].map(compile);
  const { parameters } = compiled[0];
  const secure = Object.keys(parameters).filter((name) => parameters[name].type === "securestring");
  deployments = {
    "the defaults": predict({ AZURE_ENV_NAME: "a" }),
    "every option, under the worst name": predict({
      AZURE_ENV_NAME: WORST_NAME,
      ...Object.fromEntries(secure.map((name) => [VARIABLES[name], "secret"])),
      SIXPHASE_DURABLE_BACKEND: "scheduler",
      ANTHROPIC_FOUNDRY_RESOURCE: "claude",
      SIXPHASE_FOUNDRY_GROUP: "models",
      SIXPHASE_ENTRA_CLIENT_ID: "registration",
      SIXPHASE_ALERT_EMAIL: "operator@example.com",
      SIXPHASE_REPLICAS: "16",
      SIXPHASE_SANDBOX_KIND: "pool",
      SIXPHASE_READY_SESSIONS: "0",
    }),
  };
});

test.for(["the defaults", "every option, under the worst name"])("Azure's rules hold for %s", (name) => {
  expect(brokenBy(deployments[name])).toEqual([]);
});

describe("the rules catch", () => {
  const container = ({ App_containerApps }) => App_containerApps.properties.template.containers[0];
  const set = (target, changes) => Object.assign(target, changes);

  test.for([
    ["a name", (of) => set(of.Storage_storageAccounts, { name: "st-1" })],
    ["a name", (of) => set(of.Storage_storageAccounts, { type: "Microsoft.Unknown/things" })],
    ["a replica", (of) => set(container(of).resources, { memory: "4Gi" })],
    [
      "the app's secrets",
      (of) => of.App_containerApps.properties.configuration.secrets.push({ name: "My_Token" }),
    ],
    ["each setting", (of) => container(of).env.push({ name: "TOKEN", secretRef: "absent" })],
    ["each setting", (of) => container(of).env.push(container(of).env[0])],
    [
      "the Functions host's id",
      (of) =>
        set(
          container(of).env.find(({ name }) => /hostid/.test(name)),
          { value: "a".repeat(33) },
        ),
    ],
    ["a sandbox group", (of) => set(of.App_sandboxGroups, { properties: undefined })],
    ["a pool", (of) => set(of.App_sessionPools.properties.scaleConfiguration, { readySessionInstances: 0 })],
    ["the app runs on", (of) => set(of.App_containerApps.properties, { workloadProfileName: "D4" })],
    ["a query", (of) => set(of.Insights_scheduledQueryRules.properties, { windowSize: "P3D" })],
    ["a query", (of) => set(of.Insights_scheduledQueryRules.properties, { evaluationFrequency: "P1D" })],
    ["a metric is", (of) => set(of.Insights_metricAlerts.properties, { windowSize: "P2D" })],
    ["no alert", (of) => set(of.Insights_scheduledQueryRules.properties, { skipQueryValidation: false })],
    ["a metric alert", (of) => set(of.Insights_metricAlerts, { location: "westeurope" })],
    [
      "a role's assignment",
      (of) => set(of.Authorization_roleAssignments.properties, { principalType: undefined }),
    ],
    ["the app's roles", (_, { provisioned }) => provisioned.splice(0)],
  ])("a break of the one that begins %j", ([start, spoil]) => {
    const { resources, provisioned } = deployments["the defaults"];
    const pools = deployments["every option, under the worst name"].ofType("App/sessionPools");
    const copy = structuredClone({ resources: [...resources, ...pools], provisioned });
    const byKind = copy.resources.map((resource) => [resource.type.slice(10).replaceAll("/", "_"), resource]);
    spoil(Object.fromEntries(byKind), copy);
    expect(new Set(brokenBy(copy).map((broken) => broken.slice(0, start.length)))).toEqual(new Set([start]));
  });
});

test("the environment's name is in no resource's name but the group's, so no name can break another rule", () => {
  const { resources } = deployments["every option, under the worst name"];
  expect(
    resources.filter(({ name }) => /ZZZ/i.test(name) && !name.startsWith("[guid(")).map(({ type }) => type),
  ).toEqual(["Microsoft.Resources/resourceGroups"]);
  expect(deployments["the defaults"].outputs.AZURE_RESOURCE_GROUP).toBe("rg-a");
});

test("each size of replica that can be chosen has 2 GiB for each core", () => {
  const { parameters, variables } = compiled[1];
  const sizes = parameters.appCores.allowedValues.filter(Boolean);
  expect(variables.memoryFor).toEqual(Object.fromEntries(sizes.map((cores) => [cores, `${cores * 2}Gi`])));
  expect(sizes.filter((cores) => !Number.isInteger(cores * 4) || cores > 2)).toEqual([]);
});

test("the templates are within Resource Manager's limits", () => {
  for (const template of compiled) {
    const expressions = [];
    const text = JSON.stringify(template, (_, value) => {
      if (typeof value === "string" && value.startsWith("[")) expressions.push(value.length);
      return value;
    });
    expect(Math.max(...expressions)).toBeLessThanOrEqual(24_576);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4 * 2 ** 20);
    expect(Object.keys(template.outputs ?? {}).length).toBeLessThanOrEqual(64);
  }
});

test("of the five alerts only two run a query, and seldom, since that is what costs most", () => {
  const { ofType } = deployments["the defaults"];
  const minutesBetweenQueries = ofType("Insights/scheduledQueryRules").map(({ properties }) =>
    minutesIn(properties.evaluationFrequency),
  );
  expect(minutesBetweenQueries).toEqual([15, 15]);
  expect(ofType("Insights/metricAlerts")).toHaveLength(3);
});

test("a Foundry resource's group without its name is refused with the variable to set", () => {
  expect(() => predict({ SIXPHASE_FOUNDRY_GROUP: "models" })).toThrow("needs ANTHROPIC_FOUNDRY_RESOURCE");
});

test("the app's image is built with the Node that it runs, which is one that Azure Functions supports", () => {
  const version = execFileSync(join(PROJECT, ".ci/image-node"), { encoding: "utf8" }).trim();
  expect(["22", "24"]).toContain(version);
  expect(new Set(read("infra/Dockerfile").match(/(?<=^FROM .*node:?)\d\d\b/gm))).toEqual(new Set([version]));
});

describe("azure.yaml", () => {
  const project = parse(read("azure.yaml"));

  test("gives the service no hook, since azd would count its time against the service's 20 minutes", () => {
    expect(project.services.app.hooks).toBeUndefined();
    expect(project.hooks.predeploy.run).toBe("infra/build-sandbox-image.sh");
  });

  test.skipIf(!process.env.SIXPHASE_TEST_AZD_SCHEMA)("fits azd's own schema", () => {
    const { $schema: _draft, ...schema } = JSON.parse(
      readFileSync(process.env.SIXPHASE_TEST_AZD_SCHEMA, "utf8"),
    );
    // It points to the schemas of azd's extensions, for other kinds of service.
    const local = JSON.parse(
      JSON.stringify(schema, (key, value) => (key === "$ref" && /^http/.test(value) ? undefined : value)),
    );
    const validate = new Ajv2019({ strict: false, validateFormats: false }).compile(local);
    expect([validate(project), validate.errors]).toEqual([true, null]);
    expect(
      validate({ ...project, services: { app: { ...project.services.app, hooks: { postup: {} } } } }),
    ).toBe(false);
  });
});
