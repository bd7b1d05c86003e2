import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { launch, PROJECT } from "./process.js";

const HOST = join(PROJECT, "test/engine/host/bin/Release/net10.0/EngineHost.dll");
const WORKER = join(PROJECT, "test/engine/worker.mjs");

/** Starts one instance of the rig on the app in `cwd`. Killing it kills the .NET and Node processes at once. */
export function launchEngine(env, cwd = PROJECT) {
  const settings = {
    FUNCTIONS_WORKER_RUNTIME: "node",
    Logging__LogLevel__Microsoft: "Warning",
    DOTNET_ROOT: process.env.DOTNET_ROOT,
    DOTNET_CLI_TELEMETRY_OPTOUT: "1",
    DOTNET_EnableDiagnostics: "0",
    RIG_LOG_LEVEL: process.env.RIG_LOG_LEVEL,
    // The engine names an instance after these two, or else after the machine, which instances here share.
    WEBSITE_CURRENT_STAMPNAME: "rig",
    RoleInstanceId: randomUUID(),
  };
  const running = launch("dotnet", [HOST, WORKER], { env: { ...settings, ...env }, cwd, detached: true });
  if (process.env.RIG_LOG_LEVEL) {
    for (const output of [running.child.stdout, running.child.stderr]) output.pipe(process.stderr);
  }
  return running;
}

/**
 * Starts an instance, with one more try if it dies before it listens. Instances that start together
 * all try the same fixed port for the extension's local endpoint.
 */
export function serveEngine(env, cwd) {
  return serveOnce(env, cwd).catch((error) => {
    console.warn(`The engine did not start, and is being started again. ${error.message}`);
    return serveOnce(env, cwd);
  });
}

async function serveOnce(env, cwd) {
  const running = launchEngine(env, cwd);
  const [, url] = await running.printed(/Listening on (\S+)\n/);
  return { url, running, stop: () => running.kill() };
}
