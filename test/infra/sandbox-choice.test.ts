// Which host of sessions a deployment gets, from azd's hooks to the templates.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readSettings } from "../../src/config/settings.js";
import { SessionPool } from "../../src/workspace/session/pool.js";
import { folderWith } from "../support/files.js";
import { PROJECT } from "../support/process.js";
import { predict } from "./deployment.js";

const { hooks } = parse(readFileSync(join(PROJECT, "azure.yaml"), "utf8"));
const [PROVISION, DEPLOY] = [hooks.preprovision.run, hooks.predeploy.run];
const idOf = (type, group = "rg-prod") =>
  `/subscriptions/mine/resourceGroups/${group}/providers/Microsoft.App/${type}/x`;
const [POOL, GROUP] = [idOf("sessionPools"), idOf("sandboxGroups")];

/** Runs a hook with each tool replaced by a script, and gives the calls that they got. */
function runHook(path, { env = {}, has = [], az = "", docker = "" }) {
  const tool = (name, script) => ({
    content: `#!/bin/sh\necho "${name} $*" >> "$CALLS"\n${script}\n`,
    mode: 0o755,
  });
  const bin = folderWith({
    az: tool("az", `${az}\n[ "$1" != resource ] || cat "$CALLS.ids"`),
    azd: tool("azd", ""),
    docker: tool("docker", docker),
    calls: "",
    "calls.ids": has.map((id) => `${id}\r\n`).join(""),
  });
  const { status, stdout, stderr } = spawnSync(join(PROJECT, path), {
    encoding: "utf8",
    env: {
      PATH: `${bin}:${process.env.PATH}`,
      CALLS: join(bin, "calls"),
      AZURE_ENV_NAME: "prod",
      AZURE_SUBSCRIPTION_ID: "mine",
      AZURE_CONTAINER_REGISTRY_ENDPOINT: "cr1.registry.invalid",
      ...env,
    },
  });
  const calls = readFileSync(join(bin, "calls"), "utf8");
  const set = Object.fromEntries(
    [...calls.matchAll(/^azd env set (\w+) (.*)$/gm)].map((match) => match.slice(1)),
  );
  return { status, said: stdout + stderr, calls, set };
}

describe("before provisioning", () => {
  const EARLIER = { SIXPHASE_NAME_SUFFIX: "abc", SIXPHASE_SANDBOX_IMAGE: "sandbox:1" };

  test.each([
    ["a new environment", {}, "group"],
    ["an earlier release's with a pool", { env: EARLIER, has: [POOL] }, "pool"],
    ["the same on another machine", { has: [POOL.toLowerCase()] }, "pool"],
    [
      "an earlier release's whose pool was refused",
      { env: EARLIER, has: [idOf("managedEnvironments")] },
      "group",
    ],
    [
      "one whose name another project's pool bears",
      { has: [idOf("sessionPools", "rg-prod-other")] },
      "group",
    ],
    [
      "one whose Azure CLI has a default group and location",
      { has: [POOL], az: '[ "$(env | grep -cE "^AZURE_DEFAULTS_(GROUP|LOCATION)=$")" = 2 ] || exit 2' },
      "pool",
    ],
    ["one that has switched, on another machine", { has: [POOL, GROUP] }, "group"],
  ])("%s gets the right kind", (_name, situation, kind) => {
    expect(runHook(PROVISION, situation)).toMatchObject({ status: 0, set: { SIXPHASE_SANDBOX_KIND: kind } });
  });

  test.each([
    ["pool", [], /1,200 dollars a month/],
    ["group", [POOL], new RegExp(`billed until you delete it.*az resource delete --ids ${POOL}\n`, "s")],
    ["group", [GROUP], /^$/],
  ])("a choice of %s stands, and any pool's bill is mentioned", (SIXPHASE_SANDBOX_KIND, has, message) => {
    const { status, set, said } = runHook(PROVISION, { env: { SIXPHASE_SANDBOX_KIND }, has });

    expect({ status, set }).toEqual({ status: 0, set: {} });
    expect(said).toMatch(message);
  });

  test.each([
    ["Azure cannot be asked", { az: "exit 1" }, /az login/],
    ["no subscription is named", { env: { AZURE_SUBSCRIPTION_ID: "" } }, /azd env set AZURE_SUBSCRIPTION_ID/],
    ["the choice is misspelt", { env: { SIXPHASE_SANDBOX_KIND: "pools" } }, /Set it to group or pool/],
  ])("nothing is guessed if %s", (_name, situation, message) => {
    const { status, set, said } = runHook(PROVISION, situation);

    expect({ status, set }).toEqual({ status: 1, set: {} });
    expect(said).toMatch(message);
  });
});

describe("before deploying", () => {
  const env = { SIXPHASE_SANDBOX_KIND: "group" };
  const refusing = (code) => `[ "$2" != build ] || { echo "ERROR: (${code})" >&2; exit 1; }`;

  test("the image is built in the registry", () => {
    expect(runHook(DEPLOY, { env }).calls).toMatch(
      /^az acr build .*--registry cr1 --image (sandbox:\d+) .*\nazd env set SIXPHASE_SANDBOX_IMAGE cr1.registry.invalid\/\1\n$/,
    );
  });

  test("a pool is kept even if nothing was provisioned first", () => {
    expect(runHook(DEPLOY, { has: [POOL] }).set.SIXPHASE_SANDBOX_KIND).toBe("pool");
  });

  test("it is built on this machine if the subscription refuses ACR Tasks", () => {
    const { calls, said } = runHook(DEPLOY, { env, az: refusing("TasksOperationsNotAllowed") });

    expect(calls).toMatch(
      /az acr login .*--name cr1\ndocker build --platform linux\/amd64 --tag (\S+) .*\ndocker push \1\nazd env set SIXPHASE_SANDBOX_IMAGE \1\n$/,
    );
    expect(said).toContain("app's image from version 1.34.2");
  });

  test.each([
    ["the build fails", { az: refusing("RunFailed") }, /RunFailed/],
    [
      "there is no Docker either",
      { az: refusing("TasksOperationsNotAllowed"), docker: "exit 1" },
      /Docker is not running/,
    ],
  ])("the deploy stops if %s", (_name, situation, message) => {
    const { status, set, said, calls } = runHook(DEPLOY, { env, ...situation });

    expect({ status, set }).toEqual({ status: 1, set: {} });
    expect(said).toMatch(message);
    expect(calls).not.toContain("docker build");
  });
});

describe("the templates", () => {
  const LIMITS = {
    SIXPHASE_MAX_SESSIONS: "7",
    SIXPHASE_SESSION_EGRESS: "false",
    SIXPHASE_SESSION_CONFINE: "false",
  };
  let grouped;
  let pooled;
  beforeAll(() => {
    grouped = predict({ ...LIMITS, SIXPHASE_SANDBOX_LOCATION: "northeurope" });
    pooled = predict({ ...LIMITS, SIXPHASE_SANDBOX_KIND: "pool", SIXPHASE_READY_SESSIONS: "3" });
  });
  const poolOf = ({ ofType }) => ofType("App/sessionPools")[0];

  test("deploy by default a sandbox group, and nothing on a dedicated machine", () => {
    expect(grouped.ofType("App/sandboxGroups")).toMatchObject([{ location: "northeurope" }]);
    expect(poolOf(grouped)).toBeUndefined();
    expect(grouped.ofType("App/managedEnvironments")[0].properties.workloadProfiles).toMatchObject([
      { workloadProfileType: "Consumption" },
    ]);
  });

  test("bill while idle for the one small replica that docs/azure.md states, and the smallest registry", () => {
    const { containers, scale } = grouped.app.properties.template;
    const { cpu, memory } = containers[0].resources;
    expect([scale.minReplicas, Number(cpu), Number.parseFloat(memory)]).toEqual([1, 0.75, 1.5]);
    expect(grouped.ofType("ContainerRegistry/registries")[0].sku.name).toBe("Basic");
  });

  test("give the service settings that it reads as that group, with the operator's limits", () => {
    const GUID = "11111111-1111-1111-1111-111111111111";
    const known = ({ name, value }) => [name, /^\[reference\(/.test(value) ? GUID : value];
    const [group] = grouped.ofType("App/sandboxGroups");

    expect(
      readSettings(Object.fromEntries(Object.values(grouped.settings).map(known))).sandboxGroup,
    ).toMatchObject({
      url: `https://management.northeurope.azuredevcompute.io${group.id.replace("/providers/Microsoft.App", "")}`,
      image: "sandbox:1",
      puller: { resourceId: Object.keys(group.identity.userAssignedIdentities).join() },
      most: 7,
      allowEgress: false,
      confineCommands: false,
    });
  });

  test("give neither host the service's identity", () => {
    for (const [deployment, type] of [
      [grouped, "App/sandboxGroups"],
      [pooled, "App/sessionPools"],
    ]) {
      const identitiesOf = ({ identity }) => Object.keys(identity.userAssignedIdentities);
      const [own, ...others] = identitiesOf(deployment.ofType(type)[0]);
      expect(others).toEqual([]);
      expect(identitiesOf(deployment.app)).not.toContain(own);
      expect(deployment.resources.map(({ id }) => id)).toContain(own);
    }
  });

  test("keep a pool under its old name, with its settings and role, and add no group", () => {
    const { name, properties } = poolOf(pooled);
    const roles = pooled
      .ofType("Authorization/roleAssignments")
      .filter(({ id }) => id.includes("/sessionPools/"));

    expect(name).toBe(`sessions${pooled.outputs.SIXPHASE_NAME_SUFFIX}`);
    expect(properties).toMatchObject({
      managedIdentitySettings: [{ identity: expect.stringMatching(`/${name}-pull$`), lifecycle: "None" }],
      scaleConfiguration: { maxConcurrentSessions: 7, readySessionInstances: 3 },
      sessionNetworkConfiguration: { status: "EgressDisabled" },
      customContainerTemplate: { containers: [{ env: [{ name: "SIXPHASE_SANDBOX", value: "none" }] }] },
      dynamicPoolConfiguration: {
        lifecycleConfiguration: { cooldownPeriodInSeconds: new SessionPool().idleSeconds },
      },
    });
    expect(roles[0].properties.roleDefinitionId).toContain("0fb8eba5-a2bb-4abe-b1c1-49dfad359bb0");
    expect(pooled.ofType("App/sandboxGroups")).toEqual([]);
    expect(pooled.app.properties.template.containers[0].resources).toEqual({ cpu: 1, memory: "2Gi" });
    expect(Object.keys(pooled.settings).filter((each) => /SESSION|SANDBOX/.test(each))).toEqual([
      "SIXPHASE_SESSION_POOL",
    ]);
  });

  test("never ask for a pool with no ready session, which Azure refuses", () => {
    const { properties } = poolOf(predict({ SIXPHASE_SANDBOX_KIND: "pool", SIXPHASE_READY_SESSIONS: "0" }));
    expect(properties.scaleConfiguration.readySessionInstances).toBe(1);
  });

  test("collect a pool's logs, by the names of their categories", () => {
    const [{ properties }] = pooled
      .ofType("Insights/diagnosticSettings")
      .filter(({ id }) => /managedEnvironments/.test(id));

    expect(properties.logs.filter(({ enabled }) => enabled).map(({ category }) => category)).toEqual(
      expect.arrayContaining([
        "AppEnvSessionConsoleLogs",
        "AppEnvSessionLifeCycleLogs",
        "AppEnvSessionPoolEventLogs",
      ]),
    );
  });
});
