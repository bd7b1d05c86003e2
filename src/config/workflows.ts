import { z } from "zod";
import { UserError } from "../errors.js";
import { serverOf } from "./mcp.js";
import { suggest } from "./problems.js";
import { thinkingLevelSchema, variantSchema } from "./variants.js";
import { merge, parseLayers, type YamlFile } from "./yaml-file.js";

/** Names go into HTTP headers and file paths. */
const name = z.string().regex(/^\w[\w.-]*$/, "use only letters, digits, '.', '_' and '-'.");

export const TOOL_NAMES = [
  "list_files",
  "search_files",
  "read_file",
  "write_file",
  "edit_file",
  "delete_file",
  "move_file",
  "run_test_suite",
  "run_script",
  "update_dependencies",
  "run_command",
  "fetch_url",
  "ask_user",
  "report_blocked",
  "rollback",
  "request_plan",
  "delegate",
  "use_skill",
] as const;

/** A rule for a misspelt tool would deny nothing, and nobody would notice. */
function requireKnownTool(tool: string, context: z.RefinementCtx): void {
  if (tool.includes("*") || serverOf(tool) || TOOL_NAMES.some((known) => known === tool)) return;
  const advice = tool.startsWith("mcp_")
    ? 'Write "mcp__SERVER__TOOL" or "mcp__SERVER__*".'
    : suggest(tool, TOOL_NAMES);
  context.addIssue({ code: "custom", message: `there is no tool "${tool}". ${advice}` });
}

const rule = z
  .string()
  .regex(/^[\w*-]+(\(.+\))?$/s, { error: 'write a rule as "tool" or "tool(pattern)".', abort: true })
  .superRefine((text, context) => requireKnownTool(text.split("(")[0] ?? "", context));

const permissions = z.strictObject({
  fs_read: z.boolean(),
  fs_write: z.literal(["workspace", false]),
  /** With "sandbox", a command needs no allow rule while a sandbox confines it and it has no network. */
  shell_exec: z.literal([true, false, "sandbox"]),
  net_access: z.boolean(),
  /** Whether the agent's manifests may be installed from registries. Default: wherever it can write. */
  packages: z.boolean().optional(),
  ask_user: z.boolean(),
});
export type Permissions = z.infer<typeof permissions>;

const approvals = z.strictObject({ allow: z.array(rule), ask: z.array(rule), deny: z.array(rule) });

const hook = z.strictObject({
  command: z.string().min(1),
  /** Default: every tool. */
  tools: z.array(z.string().superRefine(requireKnownTool)).optional(),
  timeout_seconds: z.number().positive().max(3600).optional(),
});
export type Hook = z.infer<typeof hook>;

const hookList = z.array(
  z
    .preprocess((entry) => (typeof entry === "string" ? { command: entry } : entry), hook)
    .meta({ or: { type: "string" } }),
);
const hooks = z.strictObject({
  run_start: hookList,
  before_tool: hookList,
  after_tool: hookList,
  before_finish: hookList,
});
export type HookPoint = keyof z.infer<typeof hooks>;

const sandbox = z.strictObject({
  read: z.array(z.string().regex(/^(\/|~(\/|$))/, 'must be an absolute path, or start with "~/".')),
  /** Default: the `net_access` permission. */
  network: z.boolean().optional(),
});

const host = z
  .string()
  .regex(
    /^(\*|\*\.[\w.-]+|([\w.-]+|\[[\da-f:]+\])(:\d+)?)$/i,
    'write a host, "host:port", "*.domain" or "*".',
  );

const models = z.strictObject({
  thinking: z.string().min(1),
  critique: z.string().min(1),
  action: z.string().min(1),
  compaction: z.string().min(1),
});
export type ModelRole = keyof z.infer<typeof models>;

const shadow = z.strictObject({
  variant: variantSchema,
  /** Of the workflow's real runs, from 0 to 1. */
  share: z.number().min(0).max(1),
  /** The flag's value in config: whether the variant is the live one, and the workflow's own level its shadow. */
  live: z.boolean().optional(),
  max_cost_usd: z.number().positive().optional(),
  without_hooks: z.boolean().optional(),
});

const workflow = z.strictObject({
  kind: z.enum(["coding", "reasoning", "retrieval"]),
  prompt: name,
  /** What Sixphase checks in the result, besides or in place of the repository's checks. */
  produces: z.enum(["feature_list", "citations"]).optional(),
  mode: z.enum(["loop", "single_shot"]).optional(),
  thinking_level: thinkingLevelSchema,
  thought_mode: z.enum(["dense", "sparse"]),
  max_iterations: z.int().positive().optional(),
  max_cost_usd: z.number().positive(),
  max_total_tokens: z.int().positive().optional(),
  context_budget: z.int().min(1000),
  command_timeout_seconds: z.number().positive().max(86_400),
  pass_env: z.array(z.string().regex(/^[A-Za-z_]\w*$/, "is not the name of an environment variable.")),
  permissions,
  approvals,
  approval_timeout_seconds: z
    .number()
    .positive()
    .max(5 * 86_400),
  /** Whether a person must approve the plan before the first write. */
  plan_review: z.boolean().optional(),
  /** The workflows that `delegate` may run. Default: all. */
  delegates: z.array(name).optional(),
  /** Whether the agent is given the repository's AGENTS.md or CLAUDE.md files. */
  instructions: z.boolean().optional(),
  skills: z.boolean().optional(),
  /** The servers in mcp.yaml whose tools the agent has. */
  mcp_servers: z.array(name).optional(),
  shadow: shadow.optional(),
  allowed_hosts: z.array(host),
  /** More hosts for installs of what the agent wrote. */
  package_hosts: z.array(host).optional(),
  sandbox,
  hooks,
  models,
});
export type Workflow = z.infer<typeof workflow> & { name: string; max_iterations: number };

const overrides = workflow
  .extend({
    permissions: permissions.partial(),
    approvals: approvals.partial(),
    sandbox: sandbox.partial(),
    hooks: hooks.partial(),
    models: models.partial(),
  })
  .partial();

export const workflowsFileSchema = z.strictObject({
  defaults: workflow,
  workflows: z.record(name, overrides),
});

const ITERATION_CAPS = { retrieval: 5, reasoning: 7, coding: 60 };

const forbidsShell = z.object({
  defaults: z.object({ permissions: z.object({ shell_exec: z.literal(false) }) }),
});

/** The shipped `builder` must not hand out a shell that the operator's defaults rule out. */
function withShellLimit([shipped, ...own]: readonly YamlFile[]): YamlFile[] {
  if (!shipped) return own;
  if (!own.some(({ value }) => forbidsShell.safeParse(value).success)) return [shipped, ...own];
  const limit = { workflows: { builder: { permissions: { shell_exec: false } } } };
  return [{ ...shipped, value: merge(shipped.value, limit) }, ...own];
}

export function parseWorkflows(files: readonly YamlFile[]): Map<string, Workflow> {
  const { defaults, workflows } = parseLayers(workflowsFileSchema, withShellLimit(files));
  const names = Object.keys(workflows);
  return new Map(
    Object.entries(workflows).map(([name, own]) => {
      const merged = workflow.parse(merge(defaults, own));
      const max_iterations = merged.max_iterations ?? ITERATION_CAPS[merged.kind];
      const { run_start, before_tool, after_tool } = merged.hooks;
      if (
        merged.shadow &&
        !merged.shadow.without_hooks &&
        [...run_start, ...before_tool, ...after_tool].length > 0
      ) {
        throw new UserError(
          `workflows.yaml: workflows.${name}.shadow: a shadow runs no hooks, since they have outside effects, so yours would not guard it. Set "without_hooks: true" to accept that.`,
        );
      }
      const { delegates = names } = merged;
      const unknown = delegates.find((other) => !names.includes(other));
      if (unknown)
        throw new UserError(
          `workflows.yaml: workflows.${name}.delegates: there is no "${unknown}". ${suggest(unknown, names)}`,
        );
      return [name, { ...merged, name, max_iterations, delegates }];
    }),
  );
}
