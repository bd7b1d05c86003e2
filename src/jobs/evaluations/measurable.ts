// Whether an evaluation could measure anything, and what a reader of its results should know.

import { canWrite, hasNetwork } from "../../config/narrowing.js";
import { type Settings, usesSessions } from "../../config/settings.js";
import type { Workflow } from "../../config/workflows.js";
import { FieldError, UserError } from "../../errors.js";
import type { PinnedWorkflow } from "../../runs/pin.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import { findMisfit, takesAny } from "./expected.js";
import type { Task } from "./suite.js";

export function requireMeasurable(
  { workflow, models }: PinnedWorkflow,
  tasks: readonly Task[],
  workspaces: Pick<Workspaces, "sandbox">,
): void {
  for (const { id, expected, hidden_checks = [] } of tasks) {
    if (expected === undefined && !canWrite(workflow))
      throw new FieldError(
        "workflow",
        `"${workflow.name}" cannot change files, so there would be nothing to grade. Say what its answer must be with "expected", which the task ${id} lacks.`,
      );
    const misfit = expected !== undefined && findMisfit(expected, workflow);
    if (misfit) throw new UserError(`${id}: ${misfit}`);
    if (expected !== undefined && takesAny(expected) && hidden_checks.length === 0)
      throw new UserError(`${id}: expected: {} takes any answer, so the task needs hidden_checks.`);
  }
  const unpriced = Object.values(models).find(({ price }) => !price);
  if (unpriced)
    throw new UserError(
      `"${unpriced.id}" has no price, so the cap could not hold. Give it one in models.yaml.`,
    );
  if (!runsCommands(workflow, tasks)) return;
  const { refusal, missing } = workspaces.sandbox;
  if (refusal || missing) throw new UserError(refusal ?? `An evaluation asks nobody. ${missing}`, 503);
}

/** `withheld` are the program's tools that the trials lack. */
export function caveats(
  workflow: Workflow,
  tasks: readonly Task[],
  withheld: readonly string[],
  settings: Settings,
): string[] {
  const isUnconfined = settings.sandbox === "none" && !usesSessions(settings);
  const reachesOut = hasNetwork(workflow) || workflow.permissions.net_access || workflow.mcp_servers?.length;
  const isOnAnswers = tasks.every(({ expected }) => expected !== undefined);
  const [hidden, published] = isOnAnswers ? ["what is expected", "answer"] : ["the hidden checks", "fix"];
  return [
    ...(isUnconfined && runsCommands(workflow, tasks)
      ? [`The sandbox is off, so code that the agent runs could read ${hidden}.`]
      : []),
    ...(reachesOut
      ? [`${workflow.name} has the network or MCP servers, so it could look up a published ${published}.`]
      : []),
    ...(withheld.length > 0
      ? [
          `Trials get only the program's tools that are read_only, so they lack ${withheld.join(", ")}. A task that needs one says nothing about real runs.`,
        ]
      : []),
  ];
}

function runsCommands(workflow: Workflow, tasks: readonly Task[]): boolean {
  const hasCommands = ({ repo, files, setup, checks, hidden_checks }: Task): boolean =>
    Boolean(setup || checks?.length || hidden_checks?.length || ((repo || files) && canWrite(workflow)));
  return workflow.permissions.shell_exec !== false || tasks.some(hasCommands);
}
