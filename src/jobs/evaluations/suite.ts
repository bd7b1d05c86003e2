import { z } from "zod";
import { commandSchema } from "../../config/repository.js";
import { variantSchema } from "../../config/variants.js";
import { uploadsSchema } from "../../runs/upload-schema.js";
import { expectedSchema } from "./expected.js";

const MOST_TASKS = 5000;

const name = z
  .string()
  .max(200)
  .regex(/^\w[\w.-]*$/, "use only letters, digits, '.', '_' and '-'.");

/** Contents by path. */
const filesSchema = z.record(z.string(), z.string()).superRefine((files, context) => {
  for (const path of Object.keys(files)) {
    if (path.split("/").some((part) => /^(\.{0,2}|\.git)$|\p{Cc}/iu.test(part)))
      context.addIssue({ code: "custom", path: [path], message: "is not a path inside a repository." });
  }
});
export type Files = z.infer<typeof filesSchema>;

const hiddenCheckSchema = z
  .preprocess(
    (entry) => (typeof entry === "string" ? { command: entry } : entry),
    z.strictObject({
      command: commandSchema,
      /** Text that its output must hold, since code under test can exit with 0 before any test has run. */
      prints: z.string().min(1).optional(),
    }),
  )
  .meta({ or: { type: "string" } });
export type HiddenCheck = z.infer<typeof hiddenCheckSchema>;

/** What a suite can say once for all its tasks. */
const common = {
  setup: commandSchema.optional(),
  checks: z.array(commandSchema).max(50).optional(),
  hidden_checks: z.array(hiddenCheckSchema).max(50).optional(),
};

const taskFields = z.strictObject({
  id: name,
  task: z.string().max(300_000).regex(/\S/, "cannot be empty."),
  repo: z.string().min(1).max(4096).optional(),
  ref: z.string().max(1024).optional(),
  files: filesSchema.optional(),
  attachments: uploadsSchema.optional(),
  expected: expectedSchema.optional(),
  ...common,
  hidden_files: filesSchema.optional(),
  hidden_patch: z.string().optional(),
  /** Must pass without the agent's change, or else this machine cannot grade the task. */
  control: commandSchema.optional(),
  /** Tests and check definitions whose changes count. */
  may_change: z.array(z.string().min(1)).optional(),
});
export type Task = z.infer<typeof taskFields>;

function taskList<Item extends Pick<Task, "id" | "repo" | "ref" | "expected"> & { files?: unknown }>(
  item: z.ZodType<Item>,
): z.ZodType<Item[]> {
  return z
    .array(item)
    .min(1, "a suite needs a task.")
    .max(MOST_TASKS)
    .superRefine((tasks, context) => {
      const seen = new Set<string>();
      for (const [index, { id, repo, ref, files, expected }] of tasks.entries()) {
        const refuse = (key: string, message: string): void =>
          context.addIssue({ code: "custom", path: [index, key], message });
        if (seen.has(id)) refuse("id", `another task is called "${id}".`);
        if (repo && files) refuse("repo", 'give a task either "repo" or "files".');
        if (!repo && !files && expected === undefined)
          refuse(
            "repo",
            'give a task either "repo" or "files", or say what its answer must be with "expected".',
          );
        if (ref && !repo) refuse("ref", 'goes only with "repo".');
        seen.add(id);
      }
    });
}

const plan = {
  workflow: z.string().max(200).optional(),
  variants: z.array(variantSchema).min(1).optional(),
  repeats: z.int().min(1).max(100).optional(),
};

const filesOrFolder = z.union([z.string().min(1), filesSchema], "must be a folder, or contents by path.");

export const suiteFileSchema = z.strictObject({
  ...plan,
  ...common,
  tasks: taskList(
    taskFields.extend({
      files: filesOrFolder.optional(),
      attachments: z
        .union(
          [z.array(z.string().min(1)), z.record(z.string(), z.string())],
          "must be a list of paths, or texts by name.",
        )
        .optional(),
      hidden_files: filesOrFolder.optional(),
      /** The files of a reference fix. They are never sent to the service. */
      solution: filesOrFolder.optional(),
    }),
  ),
});

export const resumeEvaluationSchema = z.strictObject({
  max_cost_usd: z.number().positive("must be more than 0.").optional(),
});

export const startEvaluationSchema = resumeEvaluationSchema.extend({
  name: z.string().min(1).max(200),
  ...plan,
  tasks: taskList(taskFields),
  parallel: z.int().min(1).max(32).optional(),
  /** Where the suite lies on the service's machine, so that it can be kept from the agent. */
  hide: z.array(z.string().startsWith("/", "must be an absolute path.")).optional(),
  /** Start again even if the same evaluation is unfinished. */
  fresh: z.boolean().optional(),
});
export type StartEvaluation = z.infer<typeof startEvaluationSchema>;

/** A suite holds no modes, so a script is known by its first line. */
export function modeOf(content: string): string {
  return content.startsWith("#!") ? "100755" : "100644";
}
