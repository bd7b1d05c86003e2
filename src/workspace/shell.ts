import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Settings } from "../config/settings.js";
import type { RunSpec } from "../runs/spec.js";
import { type CommandResult, runProgram } from "./command.js";
import { commandEnvironment } from "./environment.js";
import type { History } from "./history.js";
import { pythonSources } from "./python.js";
import type { Sandbox } from "./sandbox/sandbox.js";
import { realPaths } from "./sandbox/toolchains.js";

export interface ShellOptions {
  signal: AbortSignal;
  /** Default: what the workflow grants. */
  network?: boolean;
  /** Files in the checkout that the command must not read. */
  hide?: readonly string[];
}

export interface ShellPlace {
  root: string;
  /** The one other folder that commands can write. It lasts as long as the checkout, so it can hold caches. */
  scratch: string;
  history: History;
  spec: RunSpec;
  settings: Settings;
  sandbox: Sandbox;
}

/** These name caches in the user's home folder, where a confined command cannot write. */
const CACHE_VARIABLES = ["CARGO_HOME", "GOPATH", "GOMODCACHE"];

/** Runs a shell command in a checkout, inside the sandbox if there is one. */
export async function runShell(
  command: string,
  options: ShellOptions,
  place: ShellPlace,
): Promise<CommandResult> {
  const { root, scratch, history, spec, settings, sandbox } = place;
  const { workflow, source } = spec;
  const {
    signal,
    hide = [],
    network = workflow.sandbox.network ?? workflow.permissions.net_access,
  } = options;
  const argv = ["/bin/sh", "-c", command];
  const env: Record<string, string> = {
    ...commandEnvironment(settings.env, workflow.pass_env),
    ...history.tag,
  };
  const sources = await pythonSources(root);
  if (sources.length > 0) env.PYTHONPATH = sources.concat(env.PYTHONPATH || []).join(":");
  const limits = { cwd: root, timeoutMs: workflow.command_timeout_seconds * 1000, signal };

  if (!sandbox.confine) {
    // Unconfined, a command can write git's config, which our own git calls would then obey.
    const configFile = join(history.gitFolder, "config");
    const config = await readFile(configFile);
    return runProgram(argv, { ...limits, env }).finally(async () => {
      if (!config.equals(await readFile(configFile))) await writeFile(configFile, config);
    });
  }

  await mkdir(scratch, { recursive: true });
  for (const name of CACHE_VARIABLES) delete env[name];
  const confined = sandbox.confine(argv, {
    cwd: root,
    writable: [root, scratch],
    // Git's objects hold the hidden files too.
    readOnly: [join(root, ".git"), ...(hide.length > 0 ? [] : [history.gitFolder])],
    // A mount would follow a symlink. Its target is masked in its own right if it is protected.
    masked: hide.map((path) => join(root, path)).filter((path) => realPaths([path])[0] === path),
    alsoReadable: workflow.sandbox.read,
    alsoHidden: source.kind === "folder" ? [source.repo] : [],
    network,
  });
  const temporary = process.platform === "linux" ? "/tmp" : scratch;
  return runProgram(confined, {
    ...limits,
    env: { ...env, ...sandbox.variables, HOME: scratch, TMPDIR: temporary },
  });
}
