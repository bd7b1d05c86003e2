import { narrow } from "../config/narrowing.js";
import type { FoundSkills } from "../config/skills.js";
import { hasRepository } from "../runs/no-repository.js";
import { ownerOf } from "../runs/owner.js";
import { GuidanceBudget } from "../tools/conventions/guidance-budget.js";
import { findInstructions, giveInstructions } from "../tools/conventions/instructions.js";
import { findSkills, isLoaded, isTriggered, listSkills, loadSkill } from "../tools/conventions/skills.js";
import { StartingFiles } from "../tools/conventions/starting-files.js";
import { listMcpTools } from "../tools/mcp/catalog.js";
import { McpFailure } from "../tools/mcp/failure.js";

import { WorkspaceError } from "../workspace/git/history.js";
import type { Step } from "./step.js";

/**
 * Finds the run's instructions, skills and MCP tools, once, before its first request. From then on they
 * come from the log, so the tools and the start of the conversation never change.
 */
export async function adoptConventions(step: Step): Promise<void> {
  const { spec } = step.run;
  // A run that was pinned by an earlier release has no `skills`, and carries on as it began.
  if (!spec.skills) return;
  await step.once("conventions", () => adopt(step));
}

async function adopt(step: Step): Promise<void> {
  const { run, signal, services } = step;
  const { spec } = run;
  // With no repository, the only files are attachments, which give no orders.
  const history =
    run.workflow.permissions.fs_read && hasRepository(spec)
      ? await services.workspaces.startingObjects(ownerOf(run), signal)
      : undefined;
  const context = {
    run,
    tag: await services.workspaces.tagOf(run.id),
    signal,
    secrets: services.secrets,
    mcp: services.mcp,
    emit: step.emit.bind(step),
  };
  const files = history && (await StartingFiles.of(history, spec));
  const instructions =
    files && spec.workflow.instructions ? await findInstructions(files) : { found: [], notices: [] };
  const configured: FoundSkills = { skills: spec.skills ?? [], notices: [] };
  const { skills, notices } =
    files && spec.workflow.skills ? await findSkills(files, configured.skills) : configured;
  for (const text of [...(spec.skill_notices ?? []), ...instructions.notices, ...notices])
    step.emit({ type: "notice", text });

  const { start } = run.plan;
  const task = [spec.task, start.from === "conversation" ? start.message : ""].join("\n");
  const triggered = skills.filter((skill) => isTriggered(skill, task) && !isLoaded(run, skill.name));
  const workflow = triggered.reduce((wider, { permissions }) => narrow(wider, permissions), run.workflow);
  const mcp_tools = await listMcpTools([...new Set(workflow.mcp_servers)], context).catch((error) => {
    throw error instanceof McpFailure
      ? new WorkspaceError(`${error.message}\nCheck its entry in mcp.yaml.`)
      : error;
  });
  step.emit({
    type: "conventions",
    instruction_files: instructions.found,
    skills:
      spec.workflow.mode === "single_shot"
        ? []
        : listSkills(services.secrets.redactAll(skills), workflow.context_budget),
    mcp_tools,
    withheld_tools: spec.tools
      .map(({ name }) => name)
      .filter((name) => !services.tools.permits(workflow, name)),
  });

  const budget = new GuidanceBudget(run);
  if (history) await giveInstructions(instructions.found, [""], budget, { ...context, history });
  for (const skill of triggered) loadSkill(skill, "trigger", budget, context);
}
