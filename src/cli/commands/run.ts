import type { StartRun } from "../../api/schemas.js";

import { type Connection, connect, repoArgument } from "../connection.js";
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

  const { id } = await client.start({
    task,
    repo: repoArgument(options.repo),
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
