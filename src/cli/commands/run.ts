import { resolve } from "node:path";
import type { StartRun } from "../../api/schemas.js";
import { UserError } from "../../errors.js";
import { isRemote } from "../../workspace/location.js";
import { type Connection, connect } from "../connection.js";
import { follow, pausedFarewell, report, stillRunningFarewell } from "../follow.js";
import { say } from "../terminal.js";

export interface RunOptions {
  repo: string;
  ref?: string;
  workflow?: string;
  thinking?: StartRun["thinking_level"];
  check?: string[];
  maxCost?: number;
  json?: boolean;
}

export async function run(task: string, options: RunOptions): Promise<number> {
  return runOn(await connect(), task, options);
}

export async function runOn(connection: Connection, task: string, options: RunOptions): Promise<number> {
  const { client, host } = connection;
  const { repo } = options;
  const { id } = await client.start({
    task,
    repo: isRemote(repo) || repo.startsWith("file:") ? repo : resolve(repo),
    ref: options.ref,
    workflow: options.workflow,
    thinking_level: options.thinking,
    checks: options.check,
    max_cost_usd: options.maxCost,
  });
  say(`Started run ${id}`);
  const orphans = (await host?.engine.orphans()) ?? [];
  if (orphans.length > 0)
    say(`Unfinished from earlier: ${orphans.join(", ")}. Carry them on with: sixphase resume`);
  return report(await follow(connection, id, host ? pausedFarewell(id) : stillRunningFarewell(id)), options);
}

/** Carries on with one run, or with every run that nothing is working on. */
export async function resume(id: string | undefined, options: { json?: boolean }): Promise<number> {
  const connection = await connect();
  const { client, host } = connection;
  if (!id && (!host || options.json)) throw new UserError("Name the run to resume: sixphase resume ID");
  const ids = id ? [id] : ((await host?.engine.orphans()) ?? []);
  if (ids.length === 0) say("There is nothing to resume.");

  let exitCode = 0;
  for (const each of ids) {
    const { stop_reason } = await client.get(each);
    if (host && !stop_reason && !host.services.settings.apiKey) {
      throw new UserError(
        "ANTHROPIC_API_KEY is not set. Set it and resume again: the run has been left as it is.",
      );
    }
    await client.resume(each);
    const farewell = host?.engine.adopt(each) ? pausedFarewell(each) : stillRunningFarewell(each);
    exitCode = Math.max(exitCode, report(await follow(connection, each, farewell), options));
  }
  return exitCode;
}
