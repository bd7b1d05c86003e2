import { findWorkflow, loadConfig } from "../config/load.js";
import { resolveClassifier, resolveModels } from "../config/models.js";
import { loadPrompts } from "../config/prompts.js";
import type { Profile } from "../config/repository.js";
import { UserError } from "../errors.js";
import { findSettingsProblem } from "../model/client.js";
import { newRunId } from "../runs/id.js";
import { tagged } from "../runs/markup.js";
import type { RunSpec } from "../runs/spec.js";
import type { Services } from "../services.js";
import { toolDefinitions } from "../tools/registry.js";
import { canWrite } from "../tools/tool.js";
import { inspectSource } from "../workspace/source.js";
import type { StartRun } from "./schemas.js";

const ENTRIES_SHOWN = 100;

/** Settles everything about a run that can be wrong before it starts, so that bad input costs nothing. */
export async function pinRun(request: StartRun, { settings, secrets }: Services): Promise<RunSpec> {
  const config = await loadConfig(settings.configFolder);
  const configured = findWorkflow(config, request.workflow ?? "coder");
  const workflow = {
    ...configured,
    thinking_level: request.thinking_level ?? configured.thinking_level,
    max_cost_usd: request.max_cost_usd ?? configured.max_cost_usd,
  };
  const models = resolveModels(workflow, config.models);
  const prompts = await loadPrompts(config.folders, workflow);
  const { source, entries, notices, ...found } = await inspectSource(
    request.repo,
    request.ref ?? "HEAD",
    settings.repos,
  );
  const problem = findSettingsProblem(settings);
  if (problem) throw new UserError(problem, 503);
  if (config.service.webhook_url && !settings.webhookSecret) {
    throw new UserError(
      "service.yaml has a webhook_url, so set SIXPHASE_WEBHOOK_SECRET to sign what is sent there.",
      503,
    );
  }
  const task = secrets.redact(request.task);
  if (task !== request.task) notices.push("The task held a secret, which has been redacted.");

  const writes = canWrite(workflow);
  const profile = writes
    ? { ...found.profile, checks: request.checks ?? found.profile.checks }
    : {
        checks: [],
        spec: found.profile.spec,
        setup: workflow.permissions.shell_exec ? found.profile.setup : undefined,
      };
  if (writes && profile.checks.length === 0) {
    notices.push(
      "No checks were found, so the result cannot be verified. Name them in sixphase.yaml or with --check.",
    );
  }
  if (writes && source.kind === "url") {
    notices.push('Nothing is pushed to a repository given by URL. Get the change with "sixphase diff".');
  }

  return {
    id: newRunId(),
    created_at: new Date().toISOString(),
    task,
    source,
    profile,
    workflow,
    thinking_level: workflow.thinking_level,
    thinking_level_source: request.thinking_level ? "request" : "workflow",
    models,
    classifier: resolveClassifier(config.guardrails, workflow, config.models),
    guardrails: config.guardrails,
    service: config.service,
    hook_folder: settings.configFolder ?? "/",
    prompts,
    tools: toolDefinitions(workflow),
    opening: `${tagged("task", task)}\n\n${sketch(profile, workflow.permissions.fs_read ? entries : [], workflow.max_iterations)}`,
    notices: [...config.warnings, ...notices],
  };
}

function sketch({ checks, spec }: Profile, entries: readonly string[], maxIterations: number): string {
  const listed = (items: readonly string[]): string => items.slice(0, ENTRIES_SHOWN).join(", ") || "none";
  const facts = [
    `Top-level files: ${listed(entries)}`,
    `Spec files: ${listed(spec)}`,
    `Checks: ${listed(checks)}`,
  ];
  return `${tagged("sixphase", `You have at most ${maxIterations} iterations.`)}\n${tagged("tool_output", facts.join("\n"))}`;
}
