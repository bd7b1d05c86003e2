import type { Config } from "../config/load.js";
import { requireSoundCredentials } from "../config/mcp.js";
import { providersOf, resolveClassifier, resolveModels } from "../config/models.js";
import { canWrite } from "../config/narrowing.js";
import { loadPrompts, type Prompts } from "../config/prompts.js";
import { withoutChecks } from "../config/repository.js";
import { isOpenTo, RULED_AS } from "../config/rules.js";
import type { Settings } from "../config/settings.js";
import { loadSkills } from "../config/skills.js";
import type { ThinkingLevel } from "../config/variants.js";
import type { Workflow } from "../config/workflows.js";
import { FieldError, UserError } from "../errors.js";
import { outputFormatOf } from "../models/output-format.js";
import { PROVIDERS } from "../models/providers.js";
import { tagged } from "./markup.js";
import { hasRepository } from "./no-repository.js";
import type { RunSpec } from "./spec.js";

/** What it takes to pin a run. */
export interface Pinning {
  settings: Settings;
  secrets: { redact(text: string): string; find(text: string): { kind: string }[] };
  tools: {
    definitions(workflow: Workflow, place: Pick<RunSpec, "source" | "profile">): RunSpec["tools"];
    permits(workflow: Workflow, name: string): boolean;
  };
  loadConfig(): Promise<Config>;
}

/** All that the operator's config says about a workflow, as it stands now, and who has asked for it. */
export type PinnedWorkflow<Cue extends string = never> = { prompts: Prompts<Cue> } & Pick<
  RunSpec,
  | "workflow"
  | "requested_by"
  | "models"
  | "classifier"
  | "guardrails"
  | "service"
  | "proof"
  | "hook_folder"
  | "skills"
  | "skill_notices"
  | "mcp_servers"
>;

/** What one run of a pinned workflow is to do. */
export interface Assignment
  extends Pick<RunSpec, "id" | "role" | "task" | "source" | "profile" | "attachments" | "from_runs"> {
  level?: { value: ThinkingLevel; source: RunSpec["thinking_level_source"] };
  /** The names at the top of the repository. */
  entries: string[];
  /** More for the first message, already tagged. */
  material?: string[];
  notices?: string[];
}

const ENTRIES_SHOWN = 100;

export async function pinWorkflow<Cue extends string>(
  workflow: Workflow,
  config: Config<unknown, unknown, Cue>,
  { settings, secrets }: Pick<Pinning, "settings" | "secrets">,
  requested_by: string | undefined,
  place?: { hasRepository: boolean },
): Promise<PinnedWorkflow<Cue>> {
  const lack = config.findLack(workflow);
  if (lack)
    throw new FieldError("workflow", `"${workflow.name}" ${lack}. Start it from the program that does.`);
  const servers = Object.entries(config.mcpServers).filter(([name]) => workflow.mcp_servers?.includes(name));
  for (const [name, server] of servers)
    requireSoundCredentials(name, server, settings.env, (text) => secrets.find(text));
  const { skills, notices } = await loadSkills(workflow.skills ? config.folders : []);
  return {
    workflow,
    requested_by,
    models: resolveModels(workflow, config.models),
    classifier: resolveClassifier(config.guardrails, workflow, config.models),
    guardrails: config.guardrails,
    service: config.service,
    proof: {},
    hook_folder: settings.configFolder ?? "/",
    prompts: loadPrompts(config, workflow, place?.hasRepository),
    skills,
    skill_notices: notices,
    mcp_servers: Object.fromEntries(servers),
  };
}

/** Refuses to start work that the service's own settings would doom. */
export function requireReady(config: Pick<Config, "models" | "service">, settings: Settings): void {
  for (const provider of providersOf(config.models)) {
    const problem = PROVIDERS[provider].findProblem(settings);
    if (problem) throw new UserError(problem, 503);
  }
  if (config.service.webhook_url && !settings.webhookSecret) {
    throw new UserError(
      "service.yaml has a webhook_url, so set SIXPHASE_WEBHOOK_SECRET to sign what is sent there.",
      503,
    );
  }
}

export function specFor(pinned: PinnedWorkflow, assignment: Assignment, tools: Pinning["tools"]): RunSpec {
  const { id, role, task, source, level, attachments = [], material = [], notices = [] } = assignment;
  const workflow = atLevel(pinned.workflow, level?.value);
  const profile = runsChecks(workflow)
    ? assignment.profile
    : withoutChecks(assignment.profile, workflow.permissions.shell_exec !== false);
  return {
    ...pinned,
    id,
    role,
    created_at: new Date().toISOString(),
    task,
    source,
    profile,
    workflow,
    thinking_level: workflow.thinking_level,
    thinking_level_source: level?.source ?? "workflow",
    tools: tools.definitions(workflow, { source, profile }),
    opening: [
      tagged("task", task),
      sketch(workflow, assignment),
      ...formatOfAnswer(pinned),
      ...material,
    ].join("\n\n"),
    ...(attachments.length > 0 && { attachments }),
    from_runs: assignment.from_runs,
    notices,
  };
}

/** A single-shot workflow has no thinking phase, so asking it for a level gets the loop. */
function atLevel(workflow: Workflow, level: ThinkingLevel | undefined): Workflow {
  if (workflow.mode === "single_shot" && (level ?? "off") === "off")
    return { ...workflow, thinking_level: "off", max_iterations: 1, mcp_servers: [] };
  return { ...workflow, mode: "loop", thinking_level: level ?? workflow.thinking_level };
}

/** A product such as a list is checked by reading it: the repository's own checks say nothing about that. */
export function runsChecks(workflow: Workflow): boolean {
  return canWrite(workflow) && !productOf(workflow);
}

/** The name of the validator that stands in for the repository's checks, if one does. */
export function productOf({ produces }: Workflow): string | undefined {
  return produces === "citations" ? undefined : produces;
}

/** The API tells the model of any schema that it can enforce. */
function formatOfAnswer({ workflow: { output_schema }, prompts }: PinnedWorkflow): string[] {
  if (!output_schema || outputFormatOf(output_schema)) return [];
  return [tagged("sixphase", `${prompts.cues.output_shape}\n${JSON.stringify(output_schema)}`)];
}

function sketch(workflow: Workflow, assignment: Assignment): string {
  const limit = tagged("sixphase", `You have at most ${workflow.max_iterations} iterations.`);
  const facts = hasRepository(assignment)
    ? aboutRepository(workflow, assignment)
    : aboutFolder(workflow, assignment);
  return facts.length > 0 ? `${limit}\n${tagged("tool_output", facts.join("\n"))}` : limit;
}

function aboutRepository(workflow: Workflow, { profile, entries }: Assignment): string[] {
  const { checks, e2e, spec, detection, more_scripts = {} } = profile;
  return [
    `Top-level files: ${listed(workflow.permissions.fs_read ? listable(workflow, entries) : [])}`,
    `Spec files: ${listed(listable(workflow, spec))}`,
    `Checks: ${listed(checks)}`,
    ...(e2e ? [`End-to-end test of a feature: ${e2e}`] : []),
    ...(detection && runsChecks(workflow)
      ? [`Scripts: ${listed([...Object.keys(more_scripts), ...detection.scripts])}`]
      : []),
    ...(detection?.within ? [`The task is about this folder: ${detection.within}`] : []),
  ];
}

function aboutFolder(workflow: Workflow, { profile: { checks }, entries }: Assignment): string[] {
  const files = workflow.permissions.fs_read ? listable(workflow, entries) : [];
  return [
    ...(files.length > 0 ? [`Files: ${listed(files)}`] : []),
    ...(checks.length > 0 ? [`Checks: ${listed(checks)}`] : []),
  ];
}

function listable({ approvals }: Workflow, paths: readonly string[]): string[] {
  return paths.filter((path) => isOpenTo(RULED_AS.list, approvals, path));
}

function listed(items: readonly string[]): string {
  return items.slice(0, ENTRIES_SHOWN).join(", ") || "none";
}

/** The level that a request names, or else that of the run whose conversation it carries on. */
export function levelAfter(
  earlier: RunSpec | undefined,
  asked: ThinkingLevel | undefined,
): Assignment["level"] {
  if (asked) return { value: asked, source: "request" };
  return earlier && { value: earlier.thinking_level, source: earlier.thinking_level_source };
}
