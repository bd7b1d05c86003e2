import { z } from "zod";
import { messageOf, UserError } from "../errors.js";
import { suggest } from "./problems.js";
import { approvalsSchema, hooksSchema } from "./rules.js";
import { thinkingLevelSchema } from "./variants.js";
import { merge, parseLayers, type YamlFile } from "./yaml-file.js";

/** Names go into HTTP headers and file paths. */
const NAME = /^\w[\w.-]*$/;
const name = z.string().regex(NAME, "use only letters, digits, '.', '_' and '-'.");

/** The API takes no other name for a tool. */
export const toolNameSchema = z
  .string()
  .regex(
    /^(?!mcp_)[A-Za-z][\w-]{0,63}$/,
    "use up to 64 letters, digits, '_' and '-', starting with a letter and not with \"mcp_\".",
  );

/** A file's name has no space, and no letter beyond ASCII. */
export function isPromptText(prompt: string): boolean {
  return /[^!-~]/.test(prompt) && /\S/.test(prompt);
}

const prompt = z
  .string()
  .refine(
    (given) => NAME.test(given) || isPromptText(given),
    'write the prompt itself, or the name of a file in prompts/ without its ".md".',
  );

const permissions = z.strictObject({
  fs_read: z.boolean(),
  fs_write: z.literal(["workspace", false]),
  /** With "sandbox", a command needs no allow rule while a sandbox confines it and it has no network. */
  shell_exec: z.literal([true, false, "sandbox"]),
  net_access: z.boolean(),
  /** Whether the agent's manifests may be installed from registries. Default: wherever it can write. */
  packages: z.boolean().optional(),
  ask_user: z.boolean(),
  /** Whether it has those of its `tools` that are not marked `read_only`. Default: true. */
  side_effects: z.boolean().optional(),
});
export type Permissions = z.infer<typeof permissions>;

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
export type ModelPurpose = keyof z.infer<typeof models>;

const outputSchema = z
  .looseObject({ type: z.literal("object", 'must be "object".') })
  .superRefine((schema, context) => {
    try {
      z.fromJSONSchema(schema);
    } catch (error) {
      context.addIssue({
        code: "custom",
        message: `is not a JSON Schema that Sixphase can use: ${messageOf(error)}`,
      });
    }
  });

/** What a workflow can name that is defined elsewhere. */
export interface Vocabulary {
  tools: readonly string[];
  /** For `produces`, besides "citations". Each is checked in place of the repository's checks. */
  products: readonly string[];
}

function workflowSchema({ tools, products }: Vocabulary) {
  const approvals = approvalsSchema(tools);
  const hooks = hooksSchema(tools);
  return z.strictObject({
    kind: z.enum(["coding", "reasoning", "retrieval"]),
    prompt,
    /** What Sixphase checks in the result, besides or in place of the repository's checks. */
    produces: z.enum([...products, "citations"]).optional(),
    /** A JSON Schema for the answer, which the record gives as `output`. */
    output_schema: outputSchema.optional(),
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
    /** The tools of the program that embeds Sixphase which the agent has, besides those that `permissions` give. */
    tools: z.array(toolNameSchema).optional(),
    allowed_hosts: z.array(host),
    /** More hosts for installs of what the agent wrote. */
    package_hosts: z.array(host).optional(),
    sandbox,
    hooks,
    models,
  });
}

export type Workflow = z.infer<ReturnType<typeof workflowSchema>> & {
  name: string;
  max_iterations: number;
  /** Present if a program gave it. */
  in_code?: true;
  /** Present if that program checks the answer: with a zod schema alone, or with a validator. */
  answer_check?: "schema" | "validator";
};

export function workflowsFileSchema(vocabulary: Vocabulary, moreKeys: z.ZodRawShape) {
  const own = workflowSchema(vocabulary);
  const workflow = own.extend(moreKeys) as unknown as typeof own;
  const overrides = workflow
    .extend({
      permissions: permissions.partial(),
      approvals: own.shape.approvals.partial(),
      sandbox: sandbox.partial(),
      hooks: own.shape.hooks.partial(),
      models: models.partial(),
    })
    .partial();
  return z.strictObject({ defaults: workflow, workflows: z.record(name, overrides) });
}

const ITERATION_CAPS = { retrieval: 5, reasoning: 7, coding: 60 };

const forbidsShell = z.object({
  defaults: z.object({ permissions: z.object({ shell_exec: z.literal(false) }) }),
});
const capsIterations = z.object({ defaults: z.object({ max_iterations: z.int() }) });
const namesTools = z.object({ tools: z.array(z.string()) });
const workflowsOf = z.object({ workflows: z.record(z.string(), z.looseObject({})) });

/** A process that lacks a program's tools can still read a config whose rules name them. */
export function toolsNamedIn(files: readonly YamlFile[]): string[] {
  const entries = files.flatMap(({ value }) => [
    Object(value).defaults,
    ...Object.values(Object(Object(value).workflows)),
  ]);
  return entries.flatMap((entry) => namesTools.safeParse(entry).data?.tools ?? []);
}

/** What the shipped workflows grant themselves gives way to the operator's limits. */
function underOperator([shipped, ...own]: readonly YamlFile[]): YamlFile[] {
  if (!shipped) return own;
  const operator = own.reduce<unknown>((all, { value }) => merge(all, value), {});
  const theirs = workflowsOf.safeParse(operator).data?.workflows ?? {};
  const workflows = Object.entries(workflowsOf.parse(shipped.value).workflows).map(([name, workflow]) => {
    const { max_iterations: _, ...uncapped } = workflow;
    const hasOtherKind = (theirs[name]?.kind ?? workflow.kind) !== workflow.kind;
    return [name, hasOtherKind || capsIterations.safeParse(operator).success ? uncapped : workflow];
  });
  const value = { ...Object(shipped.value), workflows: Object.fromEntries(workflows) };
  const noShell = { workflows: { builder: { permissions: { shell_exec: false } } } };
  return [
    { ...shipped, value: forbidsShell.safeParse(operator).success ? merge(value, noShell) : value },
    ...own,
  ];
}

export function parseWorkflows(
  schema: ReturnType<typeof workflowsFileSchema>,
  files: readonly YamlFile[],
): Map<string, Workflow> {
  const { defaults, workflows } = parseLayers(schema, underOperator(files));
  const names = Object.keys(workflows);
  return new Map(
    Object.entries(workflows).map(([name, own]) => {
      const merged = schema.shape.defaults.parse(merge(defaults, own));
      const max_iterations = merged.max_iterations ?? ITERATION_CAPS[merged.kind];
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
