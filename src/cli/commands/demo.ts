import { cp, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readSettings, type Settings } from "../../config/settings.js";
import { canReachModel } from "../../models/providers.js";
import { packageRoot } from "../../package.js";
import { Git, WITHOUT_USER_CONFIG } from "../../workspace/git/git.js";
import { findSandbox } from "../../workspace/sandbox/sandbox.js";
import { isServiceVariable } from "../../workspace/sandbox/variables.js";
import { startScriptedModel } from "../demo/scripted-model.js";
import { embed } from "../terminal/connection.js";
import { plain, say } from "../terminal/terminal.js";
import { runOn } from "./run.js";

const MAX_COST_USD = 1;

export async function demo(options: { json?: boolean }): Promise<number> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "sixphase-demo-")));
  const repo = await createSample(join(folder, "split-the-bill"));
  let settings: Settings = { ...readSettings(process.env), repos: [repo] };

  if (canReachModel(settings)) {
    say(`Using Claude, with a cap of $${MAX_COST_USD}.`);
  } else {
    say("ANTHROPIC_API_KEY is not set, so the model's replies are scripted and their cost is simulated.");
    say("The loop, the tools, the tests and the branch are real.");
    // Its own data folder keeps simulated runs and costs out of the user's records.
    const scripted = { apiKey: "scripted", baseUrl: await startScriptedModel() };
    settings = { ...settings, ...scripted, home: join(folder, "home"), configFolder: undefined };
    // Nor may they reach the user's telemetry.
    settings.env = Object.fromEntries(
      Object.entries(settings.env).filter(([name]) => !isServiceVariable(name)),
    );
    const { missing } = findSandbox(settings);
    if (missing) {
      say(`${missing}\nThis script's edit and tests are known in advance, so the demo runs them unconfined.`);
      settings.sandbox = "none";
    }
  }
  say(`The sample repository is ${repo}\n`);

  const connection = await embed(settings);
  const exitCode = await runOn(connection, "Fix the failing test", {
    ...options,
    repo,
    maxCost: MAX_COST_USD,
  });
  const [record] = (await connection.client.list(1)).runs;
  if (record?.repo === repo && record.branch) {
    say(`\n${plain((await connection.client.diff(record.id)).toString())}`);
    say(`See it with: git -C ${repo} show ${record.branch}`);
  }
  return exitCode;
}

async function createSample(repo: string): Promise<string> {
  await cp(join(packageRoot, "demo"), repo, { recursive: true });
  const git = new Git(repo, WITHOUT_USER_CONFIG);
  await git.text(["init", "--quiet", "--initial-branch=main"]);
  await git.text(["add", "--all"]);
  await git.text([
    "-c",
    "user.name=Sixphase",
    "-c",
    "user.email=sixphase@localhost",
    "commit",
    "-qm",
    "Split a bill",
  ]);
  return repo;
}
