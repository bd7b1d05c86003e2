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
      command: commandSchema.describe("A command that must exit with 0."),
      prints: z
        .string()
        .min(1)
        .optional()
        .describe(
          "Text that its output must also hold, since code under test can exit with 0 before any test has run.",
        ),
    }),
  )
  .meta({ or: { type: "string" } });
export type HiddenCheck = z.infer<typeof hiddenCheckSchema>;

/** What a suite can say once for all its tasks. */
const common = {
  setup: commandSchema
    .optional()
    .describe("The command that installs what the checks need, in place of the repository's."),
  checks: z
    .array(commandSchema)
    .max(50)
    .optional()
    .describe("The checks that the agent has, in place of the repository's."),
  hidden_checks: z
    .array(hiddenCheckSchema)
    .max(50)
    .optional()
    .describe(
      "The checks that grade the result, which the agent never sees. They run once `expected` has matched, and find the output in `.sixphase-output.json` and the answer in `.sixphase-answer.txt`. A task with neither these nor `expected` is ungraded.",
    ),
};

const taskFields = z.strictObject({
  id: name.describe("The task's name, in letters, digits, `.`, `_` and `-`."),
  task: z.string().max(300_000).regex(/\S/, "cannot be empty.").describe("What the agent is told."),
  repo: z
    .string()
    .min(1)
    .max(4096)
    .optional()
    .describe(
      "The folder or URL of the repository that it starts from. A task with no `repo` or `files` is a run with no repository, and needs `expected`.",
    ),
  ref: z
    .string()
    .max(1024)
    .optional()
    .describe("The branch, tag or commit of `repo` to start at. The default is `HEAD`."),
  files: filesSchema
    .optional()
    .describe(
      "The contents of its starting files by path, in place of `repo`. A file that starts with `#!` is executable.",
    ),
  attachments: uploadsSchema.optional(),
  expected: expectedSchema.optional(),
  ...common,
  hidden_files: filesSchema
    .optional()
    .describe("The contents of files by path, which are laid over the result before it is graded."),
  hidden_patch: z
    .string()
    .optional()
    .describe("A patch against the starting files, which is laid over the result before it is graded."),
  control: commandSchema
    .optional()
    .describe(
      "A command that must pass on the starting and hidden files. If it does not, this machine cannot grade the task, and the trial is ungraded.",
    ),
  may_change: z
    .array(z.string().min(1))
    .optional()
    .describe(
      "Globs of the tests and check definitions whose changes count. The agent's changes to any others are undone before grading.",
    ),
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
  workflow: z
    .string()
    .max(200)
    .optional()
    .describe("The workflow that each trial runs. The default is `coder`."),
  variants: z
    .array(variantSchema)
    .min(1)
    .optional()
    .describe("The variants to compare. The default is `single-shot` and the workflow's own."),
  repeats: z
    .int()
    .min(1)
    .max(100)
    .optional()
    .describe("How many trials each task gets under each variant. The default is 1."),
};

const filesOrFolder = z.union([z.string().min(1), filesSchema], "must be a folder, or contents by path.");

export const suiteFileSchema = z.strictObject({
  ...plan,
  ...common,
  tasks: taskList(
    taskFields.extend({
      files: filesOrFolder
        .optional()
        .describe(
          "Its starting files, in place of `repo`, as a folder of text files or as contents by path. A file that starts with `#!` is executable.",
        ),
      attachments: z
        .union(
          [z.array(z.string().min(1)), z.record(z.string(), z.string())],
          "must be a list of paths, or texts by name.",
        )
        .optional()
        .describe("Files that the agent is shown with the task, as a list of paths or as texts by name."),
      hidden_files: filesOrFolder
        .optional()
        .describe(
          "Files that are laid over the result before it is graded, as a folder or as contents by path.",
        ),
      solution: filesOrFolder
        .optional()
        .describe(
          "The files of a reference fix, for your own tests of the suite. They are never sent anywhere.",
        ),
    }),
  ).describe("The tasks, each with an id of its own."),
});

export const resumeEvaluationSchema = z.strictObject({
  max_cost_usd: z
    .number()
    .positive("must be more than 0.")
    .optional()
    .describe(
      "The cap on the whole evaluation in dollars, which includes what it has spent. A new one has 10 by default.",
    ),
});

export const startEvaluationSchema = resumeEvaluationSchema.extend({
  name: z.string().min(1).max(200).describe("What to call the evaluation."),
  ...plan,
  tasks: taskList(taskFields).describe("The tasks, each with an id of its own."),
  parallel: z.int().min(1).max(32).optional().describe("How many trials run at once. The default is 2."),
  hide: z
    .array(z.string().startsWith("/", "must be an absolute path."))
    .optional()
    .describe(
      "The absolute paths at which the suite lies on the service's machine, so that they can be kept from the agent.",
    ),
  fresh: z.boolean().optional().describe("Starts anew, even if the same evaluation is unfinished."),
});
export type StartEvaluation = z.infer<typeof startEvaluationSchema>;

/** A suite holds no modes, so a script is known by its first line. */
export function modeOf(content: string): string {
  return content.startsWith("#!") ? "100755" : "100644";
}
