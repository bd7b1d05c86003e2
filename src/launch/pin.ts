import { type Config, findWorkflow, loadConfig } from "../config/load.js";
import type { McpServer } from "../config/mcp.js";
import { resolveClassifier, resolveModels } from "../config/models.js";
import { loadPrompts } from "../config/prompts.js";
import { type Profile, stating, withoutChecks } from "../config/repository.js";
import type { Settings } from "../config/settings.js";
import { loadSkills } from "../config/skills.js";
import { effortOf, type ThinkingLevel, type Variant } from "../config/variants.js";
import type { Workflow } from "../config/workflows.js";
import { UserError } from "../errors.js";
import { isOpenTo } from "../guards/readable.js";
import type { Policy } from "../loop/protocol.js";
import { requireSoundCredentials } from "../mcp/credentials.js";
import { GATEWAYS } from "../model/providers.js";
import { newRunId } from "../runs/id.js";
import { tagged } from "../runs/markup.js";
import type { RunSpec } from "../runs/spec.js";
import type { Services } from "../services.js";
import { toolDefinitions } from "../tools/registry.js";
import { canWrite } from "../tools/tool.js";
import { acceptAttachments, type Upload } from "./attachments.js";
import { pinExperiment } from "./experiment.js";

export interface RunRequest {
  task: string;
  repo: string;
  ref?: string;
  workflow?: string;
  thinking_level?: ThinkingLevel;
  variant?: Variant;
  checks?: string[];
  max_cost_usd?: number;
  attachments?: Upload[];
}

/** All that the operator's config says about a workflow, as it stands now. */
export type PinnedWorkflow = Pick<
  RunSpec,
  | "workflow"
  | "models"
  | "classifier"
  | "guardrails"
  | "service"
  | "hook_folder"
  | "prompts"
  | "skills"
  | "skill_notices"
  | "mcp_servers"
>;

export interface Job extends Pick<RunSpec, "id" | "task" | "source" | "profile" | "attachments"> {
  level?: { value: ThinkingLevel; source: RunSpec["thinking_level_source"] };
  /** The names at the top of the repository. */
  entries: string[];
  /** More for the first message, already tagged. */
  material?: string[];
  notices?: string[];
}

const ENTRIES_SHOWN = 100;

/** Settles everything about a run that can be wrong before it starts, so that bad input costs nothing. */
export async function pinRun(request: RunRequest, services: Services): Promise<RunSpec> {
  const { settings, secrets } = services;
  if (request.variant && request.thinking_level)
    throw new UserError("variant: it sets the level, so leave thinking_level out.");
  const config = await loadConfig(settings.configFolder);
  const configured = findWorkflow(config, request.workflow ?? "coder");
  const workflow = {
    ...configured,
    ...(request.variant && effortOf(request.variant)),
    max_cost_usd: request.max_cost_usd ?? configured.max_cost_usd,
  };
  const attached = acceptAttachments(request.attachments ?? [], workflow.context_budget, secrets);
  const pinned = await pinWorkflow(workflow, config, settings);
  const found = await services.workspaces.inspect(
    request.repo,
    request.ref ?? "HEAD",
    config.service.remotes,
  );
  if (canWrite(workflow) && found.branchProblem) throw new UserError(found.branchProblem);
  requireReady(config, settings);

  const { source, entries } = found;
  const notices = [...config.warnings, ...found.notices, ...attached.notices];
  const task = secrets.redact(request.task);
  const profile = stating(found.profile, { checks: request.checks });
  if (task !== request.task) notices.push("The task held a secret, which has been redacted.");
  if (runsChecks(workflow) && profile.checks.length === 0) {
    notices.push(
      "No checks were found, so the result cannot be verified. Name them in sixphase.yaml or with --check.",
    );
  }
  if (canWrite(workflow) && source.kind === "url" && !source.remote?.publish) {
    notices.push(
      'Publishing is off for this URL, so nothing will be pushed. Get the change with "sixphase diff".',
    );
  }
  const job = { id: newRunId(), task, source, profile, entries, notices, attachments: attached.attachments };
  // If the run is turned away, pruning removes them.
  for (const [hash, bytes] of attached.images) await services.store.attach(job.id, `images/${hash}`, bytes);
  // A run that asks for its own level is no part of the workflow's experiment.
  const asked = request.thinking_level ?? (request.variant && workflow.thinking_level);
  if (asked) return specFor(pinned, { ...job, level: { value: asked, source: "request" } });
  return pinExperiment(
    workflow,
    (variant) => specFor({ ...pinned, workflow: variant }, job),
    config,
    services,
  );
}

export async function pinWorkflow(
  workflow: Workflow,
  config: Config,
  settings: Settings,
): Promise<PinnedWorkflow> {
  const { skills, notices } = await loadSkills(workflow.skills ? config.folders : []);
  return {
    workflow,
    models: resolveModels(workflow, config.models),
    classifier: resolveClassifier(config.guardrails, workflow, config.models),
    guardrails: config.guardrails,
    service: config.service,
    hook_folder: settings.configFolder ?? "/",
    prompts: loadPrompts(config.folders, workflow),
    skills,
    skill_notices: notices,
    mcp_servers: pinServers(workflow, config, settings),
  };
}

function pinServers(
  { mcp_servers = [] }: Workflow,
  config: Config,
  { env }: Settings,
): Record<string, McpServer> {
  const granted = Object.entries(config.mcpServers).filter(([name]) => mcp_servers.includes(name));
  for (const [name, server] of granted) requireSoundCredentials(name, server, env);
  return Object.fromEntries(granted);
}

/** Refuses to start work that the service's own settings would doom. */
export function requireReady(config: Config, settings: Settings): void {
  const problem = GATEWAYS[config.models.provider].findProblem(settings);
  if (problem) throw new UserError(problem, 503);
  if (config.service.webhook_url && !settings.webhookSecret) {
    throw new UserError(
      "service.yaml has a webhook_url, so set SIXPHASE_WEBHOOK_SECRET to sign what is sent there.",
      503,
    );
  }
}

export function specFor(pinned: PinnedWorkflow, job: Job): RunSpec {
  const { id, task, source, level, entries, attachments = [], material = [], notices = [] } = job;
  const workflow = atLevel(pinned.workflow, level?.value);
  const profile = runsChecks(workflow)
    ? job.profile
    : withoutChecks(job.profile, workflow.permissions.shell_exec !== false);
  return {
    ...pinned,
    id,
    created_at: new Date().toISOString(),
    task,
    source,
    profile,
    workflow,
    thinking_level: workflow.thinking_level,
    thinking_level_source: level?.source ?? "workflow",
    tools: toolDefinitions(workflow),
    opening: [tagged("task", task), sketch(workflow, profile, entries), ...material].join("\n\n"),
    ...(attachments.length > 0 && { attachments }),
    notices,
  };
}

/** A single-shot workflow has no thinking phase, so asking it for a level gets the loop. */
function atLevel(workflow: Workflow, level: ThinkingLevel | undefined): Workflow {
  if (workflow.mode === "single_shot" && (level ?? "off") === "off")
    return { ...workflow, thinking_level: "off", max_iterations: 1, mcp_servers: [] };
  return { ...workflow, mode: "loop", thinking_level: level ?? workflow.thinking_level };
}

/** The part of a spec that the orchestrator needs. */
export function policyOf({ workflow, fork, experiment }: RunSpec): Policy {
  return {
    level: workflow.thinking_level,
    mode: workflow.thought_mode,
    maxIterations: workflow.max_iterations,
    contextBudget: workflow.context_budget,
    startsAfter: fork?.iteration,
    isSingleShot: workflow.mode === "single_shot",
    hasShadow: experiment?.shadow !== undefined,
  };
}

/** A feature list is checked by reading it: the repository's own checks say nothing about a plan. */
function runsChecks(workflow: Workflow): boolean {
  return canWrite(workflow) && workflow.produces !== "feature_list";
}

function sketch(
  workflow: Workflow,
  { checks, spec, detection }: Profile,
  entries: readonly string[],
): string {
  const listed = (items: readonly string[]): string => items.slice(0, ENTRIES_SHOWN).join(", ") || "none";
  const listable = (paths: readonly string[]): string[] =>
    paths.filter((path) => isOpenTo("list_files", workflow.approvals, path));
  const facts = [
    `Top-level files: ${listed(workflow.permissions.fs_read ? listable(entries) : [])}`,
    `Spec files: ${listed(listable(spec))}`,
    `Checks: ${listed(checks)}`,
    ...(detection && canWrite(workflow) ? [`Scripts: ${listed(detection.scripts)}`] : []),
    ...(detection?.within ? [`The task is about this folder: ${detection.within}`] : []),
  ];
  const limit = tagged("sixphase", `You have at most ${workflow.max_iterations} iterations.`);
  return `${limit}\n${tagged("tool_output", facts.join("\n"))}`;
}
