import { access, constants, mkdir } from "node:fs/promises";
import { Client } from "../../api/client.js";
import { loadConfig } from "../../app.js";
import type { Config } from "../../config/load.js";
import { type Model, withFallback } from "../../config/models.js";
import { type Environment, readSettings, type Settings } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import { routeTo } from "../../models/providers.js";
import { callModelOnce, tryModel } from "../../models/try-model.js";
import { pinWorkflow, requireReady } from "../../runs/pin.js";
import { Secrets } from "../../safety/guards/secrets.js";
import { readTelemetrySettings } from "../../telemetry/settings.js";
import { type Inspection, inspectSource } from "../../workspace/checkouts/source.js";
import { Git } from "../../workspace/git/git.js";
import { findSandbox } from "../../workspace/sandbox/sandbox.js";
import type { Finding } from "./finding.js";
import { ledgersIn, ledgersOf } from "./ledgers.js";
import { findNeeds } from "./needs.js";
import { tryChecks } from "./try-checks.js";

type Verdict = Omit<Finding, "subject">;
type Check = (subject: string, look: () => Promise<Verdict>) => Promise<boolean>;
const ok = (detail: string): Verdict => ({ status: "ok", detail });
const warning = (detail: string): Verdict => ({ status: "warning", detail });

/** The first with `GIT_CONFIG_GLOBAL`, which keeps the user's config out of a checkout. */
const OLDEST_GIT = [2, 32] as const;

/** Tries all that a run needs, and goes on past a problem where it can. */
export async function examine(
  env: Environment,
  { repo, checks, call }: { repo: string; checks: boolean; call: boolean },
  report: (finding: Finding) => void,
): Promise<void> {
  const check: Check = async (subject, look) => {
    const verdict = await look().catch((error): Verdict => ({ status: "problem", detail: messageOf(error) }));
    report({ subject, ...verdict });
    return verdict.status !== "problem";
  };

  const { SIXPHASE_URL: url, SIXPHASE_KEY: key } = env;
  if (url) {
    const client = (): Client => new Client({ url, key });
    const accepts = async (): Promise<Verdict> => {
      await client().list(1);
      return ok(`${url} accepts the key`);
    };
    if (await check("service", accepts)) await check("ledgers", () => ledgersOf(client()));
    const elsewhere = "can be tried only where runs happen. Unset SIXPHASE_URL to try";
    if (checks) report({ subject: "checks", status: "problem", detail: `They ${elsewhere} them here.` });
    if (call) report({ subject: "call", status: "problem", detail: `It ${elsewhere} it here.` });
    return;
  }

  const hasGit = await check("git", gitVersion);
  if (!(await check("settings", () => dataFolder(env)))) return;
  const settings = readSettings(env);
  await check("ledgers", () => ledgersIn(settings.home));
  await check("sandbox", async () => sandbox(settings));

  let models: Model[] = [];
  let config: Config | undefined;
  await check("config", async () => {
    config = await loadConfig(settings.configFolder);
    models = await modelsOf(config, settings);
    return config.warnings[0]
      ? warning(config.warnings.join("\n"))
      : ok([...config.workflows.keys()].join(", "));
  });
  for (const workflow of config?.workflows.values() ?? []) {
    const lack = config?.findLack(workflow);
    const detail = `"${workflow.name}" ${lack}. Only a program that does can run it.`;
    if (lack) report({ subject: "workflow", ...warning(detail) });
  }
  const hasKey = await check("key", async () => {
    requireReady(config ?? (await loadConfig(undefined)), settings);
    return ok("is set");
  });
  if (hasKey) await examineModels(models, settings, call, check);
  if (!hasGit) return;
  let found: Inspection | undefined;
  await check("repository", async () => {
    if (!checks && !(await new Git(repo).text(["rev-parse", "--git-dir"], { accept: [128] })))
      return warning(
        "This is not a git repository. Run this again in one to check its sixphase.yaml. A run with --no-repo needs none.",
      );
    found = await inspectSource(repo, "HEAD", "any");
    return repository(found);
  });
  if (!found) return;
  // What is only a doubt is settled by trying.
  for (const need of await findNeeds(found, settings)) if (!checks || need.status === "problem") report(need);
  if (checks && config)
    for await (const finding of tryChecks(found, config, { ...settings, repos: "any" })) report(finding);
}

/** Only a real call shows what a gateway does to a reply, so one goes to each provider if it is asked for. */
async function examineModels(
  models: readonly Model[],
  settings: Settings,
  call: boolean,
  check: Check,
): Promise<void> {
  for (const model of models) {
    await check("model", async () => {
      const doubt = await tryModel(model, settings);
      return doubt ? warning(doubt) : ok(`${model.id} accepts the key`);
    });
  }
  for (const model of models.filter(
    ({ provider }, at) => at === models.findIndex((one) => one.provider === provider),
  )) {
    const { address, variable } = routeTo(model).provider.endpoint(settings);
    if (call) {
      await check("call", async () => {
        const cost = await callModelOnce(model, settings);
        return ok(`${model.id} streamed a reply${cost === null ? "" : `, for $${cost.toFixed(5)}`}`);
      });
    } else if (address && variable.endsWith("URL")) {
      const untried = `No reply was asked of the endpoint at ${variable}. Add --call to try one, for under a cent.`;
      await check("call", async () => warning(untried));
    }
  }
}

async function gitVersion(): Promise<Verdict> {
  const version = await new Git("/").text(["--version"]);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major > OLDEST_GIT[0] || (major === OLDEST_GIT[0] && minor >= OLDEST_GIT[1])) return ok(version);
  throw new Error(`This is ${version}. Install ${OLDEST_GIT.join(".")} or later.`);
}

async function dataFolder(env: Environment): Promise<Verdict> {
  const { home } = readSettings(env);
  const targets = readTelemetrySettings(env).targets.map(({ kind }) => kind);
  await mkdir(home, { recursive: true, mode: 0o700 })
    .then(() => access(home, constants.W_OK))
    .catch((error) =>
      Promise.reject(new Error(`${messageOf(error)}. Set SIXPHASE_HOME to a folder that you can write.`)),
    );
  return ok(`data in ${home}; telemetry ${targets.length > 0 ? `to ${targets.join(", ")}` : "off"}`);
}

function sandbox(settings: Settings): Verdict {
  const { missing, refusal } = findSandbox(settings);
  if (refusal) throw new Error(refusal);
  if (missing) return warning(missing);
  if (settings.sandboxGroup) return ok("commands go to the sandbox group, which was not tried");
  if (settings.sessionPool) return ok("commands go to the session pool, which was not tried");
  return settings.sandbox === "none"
    ? warning("Commands run unconfined. Unset SIXPHASE_SANDBOX to confine them.")
    : ok("works");
}

/** Pinning each workflow also finds a missing prompt, and a model with no price. */
async function modelsOf(config: Config, settings: Settings): Promise<Model[]> {
  // A workflow that needs a program's tools has a prompt and models like any other.
  const anywhere = { ...config, findLack: () => undefined };
  const pinned = await Promise.all(
    [...config.workflows.values()].map((workflow) =>
      pinWorkflow(workflow, anywhere, { settings, secrets: new Secrets(settings.env) }, undefined),
    ),
  );
  const models = pinned.flatMap(({ models, classifier }) => [
    ...Object.values(models),
    ...(classifier ? [classifier] : []),
  ]);
  const routes = models
    .flatMap(withFallback)
    .map((model) => [`${model.provider} ${model.id}`, model] as const);
  return [...new Map(routes).values()];
}

function repository({ profile, branchProblem }: Inspection): Verdict {
  if (branchProblem) throw new Error(branchProblem);
  if (profile.checks.length > 0) return ok(`checks: ${profile.checks.join(", ")}`);
  return warning(
    'No checks were found, so no run can be verified. Start a sixphase.yaml with "sixphase init".',
  );
}
