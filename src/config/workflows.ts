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
  fs_read: z
    .boolean()
    .describe(
      "Gives the tools that list, search and read files. Without it, the repository gives neither instructions nor skills.",
    ),
  fs_write: z
    .literal(["workspace", false])
    .describe("Gives the tools that change the checkout's files, and those that run its checks and scripts."),
  shell_exec: z
    .literal([true, false, "sandbox"])
    .describe(
      "Gives `run_command`. With `sandbox`, a command needs no allow rule while a sandbox confines it and it has no network. `false` in your `defaults` also takes the shell from `builder`.",
    ),
  net_access: z.boolean().describe("Gives `fetch_url`, and gives commands the whole network."),
  packages: z.boolean().optional().meta({
    default: true,
    description:
      "Gives `update_dependencies` to a workflow that can write. Without it, a change to the packages cannot be verified.",
  }),
  ask_user: z.boolean().describe("Gives `ask_user`."),
  side_effects: z.boolean().optional().meta({
    default: true,
    description: "Gives those of a program's `tools` that are not marked `read_only`.",
  }),
});
export type Permissions = z.infer<typeof permissions>;

const sandbox = z.strictObject({
  read: z
    .array(z.string().regex(/^(\/|~(\/|$))/, 'must be an absolute path, or start with "~/".'))
    .describe("More folders that commands can read, each an absolute path or one that starts with `~/`."),
  network: z
    .boolean()
    .optional()
    .describe("Whether commands have the network. The default is the value of `permissions.net_access`."),
});

const host = z
  .string()
  .regex(
    /^(\*|\*\.[\w.-]+|([\w.-]+|\[[\da-f:]+\])(:\d+)?)$/i,
    'write a host, "host:port", "*.domain" or "*".',
  );

const models = z.strictObject({
  thinking: z.string().min(1).describe("The model that writes plans."),
  critique: z.string().min(1).describe("The model that judges plans."),
  action: z.string().min(1).describe("The model that calls tools and answers."),
  compaction: z
    .string()
    .min(1)
    .describe("The model that summarises a long conversation, and writes the `reasoning_summary`."),
});
export type ModelPurpose = keyof z.infer<typeof models>;

const outputSchema = z
  .looseObject({ type: z.literal("object", 'must be "object".').describe("An output is always an object.") })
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
    kind: z
      .enum(["coding", "reasoning", "retrieval"])
      .describe(
        "Sets the default `max_iterations`, which is 60 for `coding`, 7 for `reasoning` and 5 for `retrieval`.",
      ),
    prompt: prompt.describe(
      "The name of the file in `prompts/` that describes the job, or that text itself if it has a space. A run with no repository gets `assistant` in place of `coder` or `researcher`.",
    ),
    produces: z
      .enum([...products, "citations"])
      .optional()
      .describe(
        "What Sixphase checks in the result. `feature_list` checks that only a valid list changed, in place of the repository's checks. `citations` checks each `path:line` in the answer.",
      ),
    output_schema: outputSchema
      .optional()
      .describe(
        "A JSON Schema for the answer. An answer that does not fit goes back to the model, and one that does is the record's `output`.",
      ),
    mode: z.enum(["loop", "single_shot"]).optional().meta({
      default: "loop",
      description:
        "With `single_shot`, a run makes one call and has no loop. The call is shown the files that seem to matter, up to half of `context_budget`.",
    }),
    thinking_level: thinkingLevelSchema.describe("How much a run thinks before it acts."),
    thought_mode: z
      .enum(["dense", "sparse"])
      .describe(
        "`dense` plans in every iteration. `sparse` plans at the start, after a surprise or a message, and when the model calls `request_plan`.",
      ),
    max_iterations: z
      .int()
      .positive()
      .optional()
      .describe(
        "The most iterations of one run. The default depends on `kind`. A value in your `defaults` also replaces those of the shipped workflows.",
      ),
    max_cost_usd: z
      .number()
      .positive()
      .describe("The cap on one run, in dollars. A call starts only if its worst case fits."),
    max_total_tokens: z
      .int()
      .positive()
      .optional()
      .describe(
        "The cap on one run's input, cache and output tokens together. It is required if a model has no price.",
      ),
    context_budget: z
      .int()
      .min(1000)
      .describe(
        "The most tokens that the conversation may take. It is compacted when the next request would fill over 70% of this.",
      ),
    command_timeout_seconds: z
      .number()
      .positive()
      .max(86_400)
      .describe("The time limit for each command, `setup` and the checks included."),
    pass_env: z
      .array(z.string().regex(/^[A-Za-z_]\w*$/, "is not the name of an environment variable."))
      .describe(
        "The variables that commands get, besides `PATH`, the locale and the toolchains' locations. The service's own are never passed.",
      ),
    permissions: permissions.describe("Which tools the model has."),
    approvals: approvals.describe(
      "Rules of the form `tool` or `tool(pattern)`, where `*` matches any text. Deny wins over ask, and ask over allow. With no rule, `run_command` and MCP tools ask, and other tools run.",
    ),
    approval_timeout_seconds: z
      .number()
      .positive()
      .max(5 * 86_400)
      .describe("How long a run waits for a person before the call is denied."),
    plan_review: z
      .boolean()
      .optional()
      .describe(
        "Has a person approve the plan before the first call that could change a file. One approval covers the rest of the run. Such a workflow cannot run unattended.",
      ),
    delegates: z
      .array(name)
      .optional()
      .describe(
        "The workflows that `delegate` may run. The default is all of them, and an empty list removes the tool.",
      ),
    instructions: z
      .boolean()
      .optional()
      .describe("Whether the agent is given the repository's `AGENTS.md` or `CLAUDE.md` files."),
    skills: z.boolean().optional().describe("Whether the agent has skills, and `use_skill`."),
    mcp_servers: z.array(name).optional().describe("The servers in `mcp.yaml` whose tools the agent has."),
    tools: z
      .array(toolNameSchema)
      .optional()
      .describe("The tools of a program that the agent has. Only that program can run the workflow."),
    allowed_hosts: z
      .array(host)
      .describe(
        "The hosts that `fetch_url` can reach, each as `host`, `host:port`, `*.domain` or `*`. A private address must be listed by name. This does not limit commands.",
      ),
    package_hosts: z
      .array(host)
      .optional()
      .describe(
        "More hosts for installs of what the agent wrote, besides the machine's registries and those that the repository's setup uses. They have the form of `allowed_hosts`.",
      ),
    sandbox: sandbox.describe("What commands can reach, besides the checkout."),
    hooks: hooks.describe(
      "The operator's commands, which run outside the sandbox, in `SIXPHASE_CONFIG`. Each gets JSON on stdin, with `hook_event_name`, `run_id`, `workflow`, `iteration` and `cwd`. To object, it exits with 2 and gives the reason on stderr.",
    ),
    models: models.describe("The ids of the models in `models.yaml` that a run calls."),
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
  return z.strictObject({
    defaults: workflow.describe("What every workflow has, unless it says otherwise."),
    workflows: z
      .record(name, overrides)
      .describe("The workflows by name, each with any of the keys of `defaults`."),
  });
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
