import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { PRINCIPAL_ROUTE } from "../../src/api/entra.js";
import { ALL_ROUTES } from "../../src/api/routes.js";
import { PROJECT } from "../support/process.js";
import { compile, INFRA, predict, VARIABLES } from "./deployment.js";
import { settingsRead } from "./settings-read.js";

const NOT_SUPPLIED = {
  "the identity takes its place": ["AzureWebJobsStorage"],
  "a deployment with a pool has it, in place of the group's settings": ["SIXPHASE_SESSION_POOL"],
  "the default is right": ["ANTHROPIC_BASE_URL", "SIXPHASE_SANDBOX"],
  "the system or the platform sets it": [
    "HOME",
    "PATH",
    "CONTAINER_APP_NAME",
    "FUNCTIONS_CORETOOLS_ENVIRONMENT",
    "IDENTITY_ENDPOINT",
    "WEBSITE_INSTANCE_ID",
  ],
  "Sixphase sets it itself": ["CustomAfterMicrosoftCommonTargets", "GIT_COMMITTER_EMAIL"],
  "it is a package manager's, and only a private feed or a proxy needs it": [
    "ALL_PROXY",
    "CARGO_HOME",
    "CARGO_HTTP_PROXY",
    "COREPACK_NPM_PASSWORD",
    "COREPACK_NPM_REGISTRY",
    "COREPACK_NPM_TOKEN",
    "COREPACK_NPM_USERNAME",
    "DOTNET_CLI_HOME",
    "GOENV",
    "GOPROXY",
    "GOSUMDB",
    "GRADLE_USER_HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "JAVA_HOME",
    "M2_HOME",
    "MAVEN_HOME",
    "NETRC",
    "NO_PROXY",
    "NUGET_COMMON_APPLICATION_DATA",
    "PIP_CONFIG_FILE",
    "PIP_INDEX_URL",
    "PIP_NO_INDEX",
    "POETRY_CONFIG_DIR",
    "PREFIX",
    "UV_CONFIG_FILE",
    "XDG_CONFIG_DIRS",
    "XDG_CONFIG_HOME",
    "YARN_REGISTRY",
  ],
  "it is an attribute in a project file, and no variable": ["Include"],
  "another name for it is supplied": ["LANGFUSE_HOST", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"],
};

const LOOKS_SECRET = /(?<!PUBLIC)_KEY$|TOKEN|_SECRET|PASSWORD|HEADERS/;
const CLIENT_SECRET = "SIXPHASE_ENTRA_CLIENT_SECRET";
const canary = (variable) => `canary-${variable}-end`;
const read = (path) => readFileSync(join(PROJECT, path), "utf8");
const signInOf = ({ ofType }) => ofType("App/containerApps/authConfigs")[0];
const registrationOf = (deployment) =>
  signInOf(deployment).properties.identityProviders.azureActiveDirectory.registration;

let compiled;
let secrets;
let plain;
let full;
beforeAll(() => {
  compiled = { main: compile("main.bicep"), app: compile("app.bicep") };
  const { parameters } = compiled.main;
  const secure = Object.keys(parameters).filter((name) => parameters[name].type === "securestring");
  secrets = secure.map((name) => VARIABLES[name]);
  const options = [...read("infra/app.bicepparam").matchAll(/^ +(\w+): readEnvironmentVariable/gm)];

  plain = predict();
  full = predict({
    ...Object.fromEntries(options.map(([, variable]) => [variable, "chosen"])),
    ...Object.fromEntries(secrets.map((variable) => [variable, canary(variable)])),
    SIXPHASE_DURABLE_BACKEND: "scheduler",
    SIXPHASE_FOUNDRY_GROUP: "models",
    SIXPHASE_ENTRA_CLIENT_ID: "registration",
  });
});

describe("the templates", () => {
  // Compiling lints a file and its modules, and `compile` fails on a warning.
  test("build and lint cleanly, with no module left out", () => {
    const used = [...`${read("infra/main.bicep")}${read("infra/app.bicep")}`.matchAll(/'modules\/(.+?)'/g)];

    expect(compiled.main.$schema).toContain("subscriptionDeploymentTemplate");
    expect(compiled.app.$schema).toContain("/deploymentTemplate");
    expect(used.map(([, name]) => name).sort()).toEqual(readdirSync(join(INFRA, "modules")).sort());
  });

  test("take each parameter from an azd variable, and the reference names each one that a user sets", () => {
    expect(Object.keys(VARIABLES).sort()).toEqual(Object.keys(compiled.main.parameters).sort());

    const ofApp = [...read("infra/app.bicepparam").matchAll(/Variable\('(\w+)', /g)].map(([, name]) => name);
    const ofUser = [...Object.values(VARIABLES), ...ofApp].filter(
      (name) => !name.startsWith("AZURE_") && !(name in plain.outputs),
    );
    expect(ofUser.filter((name) => !read("docs/reference/environment.md").includes(`\`${name}\``))).toEqual(
      [],
    );
  });

  test("leave the running images alone when provisioning again", () => {
    expect(full.provisioned.filter(({ type }) => /containerApps|sessionPools/.test(type))).toEqual([]);
  });

  test("keep a replica running, which the engine needs to notice its work", () => {
    expect(plain.app.kind).toBe("functionapp");
    expect(plain.app.properties.template.scale.minReplicas).toBe(1);
  });

  test("use the Durable Task Scheduler only when asked, with host.json's task hub", () => {
    const { hubName } = JSON.parse(read("host.json")).extensions.durableTask;
    const type = "AzureFunctionsJobHost__extensions__durableTask__storageProvider__type";

    expect(plain.ofType("DurableTask/schedulers")).toEqual([]);
    expect(plain.settings[type]).toBeUndefined();
    expect(full.ofType("DurableTask/schedulers/taskHubs")[0].name).toMatch(new RegExp(`/${hubName}$`));
    expect(full.settings[type].value).toBe("azureManaged");
    expect(full.settings.DURABLE_TASK_SCHEDULER_CONNECTION_STRING.value).toContain(hubName);
  });
});

describe("azure.yaml", () => {
  const [[name, service]] = Object.entries(parse(read("azure.yaml")).services);

  test("names a service that azd can find", () => {
    expect(existsSync(join(INFRA, `${name}.bicepparam`))).toBe(true);
    expect(existsSync(join(PROJECT, service.docker.path))).toBe(true);
    expect(plain.app.tags["azd-service-name"]).toBe(name);
  });
});

describe("settings", () => {
  test("that the code reads are each supplied, or listed as not applying", () => {
    const ofImage = [...read("infra/Dockerfile").matchAll(/^ENV (\w+)=/gm)].map(([, name]) => name);
    const supplied = [...Object.keys(full.settings), ...ofImage];

    expect(settingsRead().filter((name) => !supplied.includes(name))).toEqual(
      Object.values(NOT_SUPPLIED).flat().sort(),
    );
  });

  test("that a run cannot do without are there by default, and none is empty", () => {
    expect(Object.keys(plain.settings)).toEqual(
      expect.arrayContaining([
        "AzureWebJobsStorage__accountName",
        "SIXPHASE_REPOS",
        "SIXPHASE_SANDBOX_GROUP",
      ]),
    );
    expect(Object.values(plain.settings).filter(({ value }) => !value)).toEqual([]);
  });
});

describe("a secret", () => {
  test("is a secure parameter, and reaches the app only as a reference to the vault", () => {
    expect(
      Object.keys(full.settings)
        .filter((name) => LOOKS_SECRET.test(name))
        .sort(),
    ).toEqual(secrets.filter((name) => name !== CLIENT_SECRET).sort());
    expect(secrets).toEqual(
      expect.arrayContaining([
        "ANTHROPIC_API_KEY",
        "SIXPHASE_GITHUB_TOKEN",
        "SIXPHASE_GITHUB_APP_KEY",
        "SIXPHASE_FORGE_SECRET",
        "SIXPHASE_SERVICE_KEY",
      ]),
    );

    for (const variable of secrets) {
      const wanted =
        variable === CLIENT_SECRET
          ? registrationOf(full).clientSecretSettingName
          : full.settings[variable].secretRef;
      const reference = full.app.properties.configuration.secrets.find(({ name }) => name === wanted);
      const holders = full.resources.filter((resource) =>
        JSON.stringify(resource).includes(canary(variable)),
      );
      expect(holders).toMatchObject([{ type: "Microsoft.KeyVault/vaults/secrets" }]);
      for (const part of holders[0].name.split("/")) expect(reference.keyVaultUrl).toContain(part);
    }
  });

  test("is on the list that the app checks, unless it is the platform's alone", () => {
    expect(full.settings.SIXPHASE_VAULT_SETTINGS.value.split(",").sort()).toEqual(
      secrets.filter((name) => name !== CLIENT_SECRET).sort(),
    );
  });

  test("is in no output, and no template fetches a key", () => {
    expect(JSON.stringify(full.outputs)).not.toContain("canary");
    expect(JSON.stringify(compiled).match(/\blist[A-Z]\w*\(/g)).toBeNull();
  });

  test("stays as it is when the next deployment is not given its value", () => {
    const next = predict({
      SIXPHASE_VAULT_SETTINGS: "ANTHROPIC_API_KEY, SIXPHASE_OTHER_TOKEN",
      SIXPHASE_GITHUB_TOKEN: "new",
    });

    expect(next.ofType("KeyVault/vaults/secrets")).toMatchObject([{ properties: { value: "new" } }]);
    expect(Object.values(next.settings).flatMap(({ secretRef }) => secretRef ?? [])).toEqual([
      "anthropic-api-key",
      "sixphase-other-token",
      "sixphase-github-token",
    ]);
  });

  test("would open nothing else, since sign-in by key is off", () => {
    const propertiesOf = (type) => plain.ofType(type)[0].properties;

    expect(propertiesOf("Storage/storageAccounts").allowSharedKeyAccess).toBe(false);
    expect(propertiesOf("Insights/components").DisableLocalAuth).toBe(true);
    expect(propertiesOf("ContainerRegistry/registries").adminUserEnabled).toBe(false);
  });
});

describe("sign-in by Entra ID", () => {
  const withSecrets = { SIXPHASE_VAULT_SETTINGS: `SIXPHASE_SERVICE_KEY,${CLIENT_SECRET}` };

  test("is off by default, as is the service key, so the host's keys and any authentication are left alone", () => {
    expect(signInOf(plain)).toBeUndefined();
    expect(Object.keys(plain.settings).filter((name) => /ENTRA|SERVICE_KEY/.test(name))).toEqual([]);
  });

  test("is the only provider, and the app expects its tenant, which is the subscription's unless one is chosen", () => {
    const chosen = predict({
      ...withSecrets,
      SIXPHASE_ENTRA_CLIENT_ID: "registration",
      SIXPHASE_ENTRA_TENANT_ID: "other",
    });

    expect(signInOf(full).name).toBe(`${full.app.name}/current`);
    expect(signInOf(full).properties.platform.enabled).toBe(true);
    expect(Object.keys(signInOf(full).properties.identityProviders)).toEqual(["azureActiveDirectory"]);
    for (const [deployment, tenant] of [
      [full, "00000000-0000-0000-0000-000000000000"],
      [chosen, "other"],
    ]) {
      expect(deployment.settings.SIXPHASE_ENTRA_TENANT_ID.value).toBe(tenant);
      expect(registrationOf(deployment)).toMatchObject({
        clientId: "registration",
        openIdIssuer: `[format('{0}{1}/v2.0', environment().authentication.loginEndpoint, '${tenant}')]`,
      });
    }
  });

  test("is confirmed at the app's own address, over HTTPS", () => {
    expect(full.settings.SIXPHASE_ENTRA_ORIGIN.value).toMatch(/https:\/\/.*defaultDomain/);
    expect(full.settings.SIXPHASE_ENTRA_ORIGIN.value).toContain(full.app.name);
    expect(full.app.properties.configuration.ingress.allowInsecure).toBe(false);
  });

  test("lets through callers who have not signed in, and passes over only the forges' webhooks", () => {
    const { unauthenticatedClientAction, excludedPaths } = signInOf(full).properties.globalValidation;
    const pathsOf = (isWanted) =>
      ALL_ROUTES.flatMap(([, route]) => (isWanted(route) ? `/api/${route.path}` : []));
    // The platform may leave a caller's own principal header on a path that it passes over.
    const guarded = [`/${PRINCIPAL_ROUTE}`, ...pathsOf(({ needs }) => needs !== "nothing")];

    expect(unauthenticatedClientAction).toBe("AllowAnonymous");
    expect(excludedPaths).toEqual(
      expect.arrayContaining(pathsOf(({ method, needs }) => method === "POST" && needs === "nothing")),
    );
    expect(guarded.filter((path) => excludedPaths.some((excluded) => path.startsWith(excluded)))).toEqual([]);
  });

  test("ends after eight hours", () => {
    expect(signInOf(full).properties.login.cookieExpiration).toEqual({
      convention: "FixedTime",
      timeToExpiration: "08:00:00",
    });
  });

  test("is not deployed without the service key and the client secret", () => {
    expect(() => predict({ SIXPHASE_ENTRA_CLIENT_ID: "registration" })).toThrow(
      `needs SIXPHASE_SERVICE_KEY and ${CLIENT_SECRET}`,
    );
  });
});

test("roles are the least that the service needs, each on one resource", () => {
  const ROLES = {
    "ba92f5b4-2d11-453d-a403-e96b0029c9fe": "Storage Blob Data Contributor",
    "974c5e8b-45b9-4653-ba55-5f855dd0fb88": "Storage Queue Data Contributor",
    "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3": "Storage Table Data Contributor",
    "4633458b-17de-408a-b874-0445c86b69e6": "Key Vault Secrets User",
    "3913510d-42f4-4e42-8a64-420c390055eb": "Monitoring Metrics Publisher",
    "7f951dda-4ed3-4680-a7ca-43fe172d538d": "AcrPull",
    "0ad04412-c4d5-4796-b79c-f76d14c8d402": "Durable Task Data Contributor",
    "a97b65f3-24c7-4388-baec-2e87135dc908": "Cognitive Services User",
    "c24cf47c-5077-412d-a19c-45202126392c": "SandboxGroup Data Owner",
  };
  const grants = full.ofType("Authorization/roleAssignments").map(({ id, properties }) => {
    const [, scope] = id.match(/providers\/Microsoft\.\w+\/(\w+)/);
    return `${scope}: ${ROLES[properties.roleDefinitionId.split("/").at(-1)]}`;
  });

  expect(grants.sort()).toEqual([
    "accounts: Cognitive Services User",
    "components: Monitoring Metrics Publisher",
    "registries: AcrPull", // The app.
    "registries: AcrPull", // The sandbox group, which has an identity of its own.
    "sandboxGroups: SandboxGroup Data Owner",
    "schedulers: Durable Task Data Contributor",
    "storageAccounts: Storage Blob Data Contributor",
    "storageAccounts: Storage Queue Data Contributor",
    "storageAccounts: Storage Table Data Contributor",
    "vaults: Key Vault Secrets User",
  ]);
});
