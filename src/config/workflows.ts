import { z } from "zod";
import { merge, parseLayers, type YamlFile } from "./yaml-file.js";

export const thinkingLevelSchema = z.enum(["off", "min", "low", "med", "high"]);
export type ThinkingLevel = z.infer<typeof thinkingLevelSchema>;

/** Names go into HTTP headers and file paths. */
const name = z.string().regex(/^\w[\w.-]*$/, "use only letters, digits, '.', '_' and '-'.");

const rule = z.string().regex(/^[\w*-]+(\(.+\))?$/s, 'write a rule as "tool" or "tool(pattern)".');

const permissions = z.strictObject({
  fs_read: z.boolean(),
  fs_write: z.literal(["workspace", false]),
  shell_exec: z.boolean(),
  net_access: z.boolean(),
});
export type Permissions = z.infer<typeof permissions>;

const approvals = z.strictObject({ allow: z.array(rule), ask: z.array(rule), deny: z.array(rule) });

const models = z.strictObject({
  thinking: z.string().min(1),
  critique: z.string().min(1),
  action: z.string().min(1),
  compaction: z.string().min(1),
});
export type ModelRole = keyof z.infer<typeof models>;

const workflow = z.strictObject({
  kind: z.enum(["coding", "reasoning", "retrieval"]),
  prompt: name,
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
  models,
});
export type Workflow = z.infer<typeof workflow> & { name: string; max_iterations: number };

const overrides = workflow
  .extend({ permissions: permissions.partial(), approvals: approvals.partial(), models: models.partial() })
  .partial();

export const workflowsFileSchema = z.strictObject({
  defaults: workflow,
  workflows: z.record(name, overrides),
});

const ITERATION_CAPS = { retrieval: 5, reasoning: 7, coding: 60 };

export function parseWorkflows(files: readonly YamlFile[]): Map<string, Workflow> {
  const { defaults, workflows } = parseLayers(workflowsFileSchema, files);
  return new Map(
    Object.entries(workflows).map(([name, own]) => {
      const merged = workflow.parse(merge(defaults, own));
      const max_iterations = merged.max_iterations ?? ITERATION_CAPS[merged.kind];
      return [name, { ...merged, name, max_iterations }];
    }),
  );
}
