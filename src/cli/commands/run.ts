import type { StartRun } from "../../api/schemas.js";
import type { Requirement } from "../../runs/proof.js";
import { type Connection, connect, repoArgument } from "../terminal/connection.js";
import { followNew } from "../terminal/follow.js";
import { readAttachments, readTask } from "../terminal/task-input.js";

export interface RunOptions {
  repo: string;
  noRepo?: boolean;
  ref?: string;
  workflow?: string;
  thinking?: StartRun["thinking_level"];
  variant?: StartRun["variant"];
  check?: string[];
  attach?: string[];
  from?: string[];
  maxCost?: number;
  knownFailures?: boolean;
  require?: Requirement;
  unattended?: boolean;
  push?: boolean;
  pullRequest?: boolean;
  json?: boolean;
}

export async function run(task: string, options: RunOptions): Promise<number> {
  const attachments = options.attach && (await readAttachments(options.attach));
  const text = task === "-" ? await readTask() : task;
  return runOn(await connect(), text, options, attachments);
}

export async function runOn(
  connection: Connection,
  task: string,
  options: RunOptions,
  attachments?: StartRun["attachments"],
): Promise<number> {
  const { id } = await connection.client.start({
    task,
    repo: options.noRepo ? undefined : repoArgument(options.repo),
    ref: options.ref,
    workflow: options.workflow,
    thinking_level: options.thinking,
    variant: options.variant,
    checks: options.check,
    max_cost_usd: options.maxCost,
    attachments,
    from_runs: options.from,
    known_failures: options.knownFailures,
    require: options.require,
    unattended: options.unattended,
    push: options.push,
    pull_request: options.pullRequest,
  });
  return followNew(connection, id, options);
}
