import { z } from "zod";
import { TRAJECTORY_FORMATS } from "../config/choices.js";
import { commandSchema } from "../config/repository.js";
import { thinkingLevelSchema, variantSchema } from "../config/variants.js";
import { labelClassSchema } from "../jobs/evidence/labels.js";
import { LONGEST_CODE, MOST_COMMENTS } from "../jobs/revisions/comments.js";
import { requirementSchema } from "../runs/proof-schema.js";
import { runRecordSchema } from "../runs/record.js";
import { MOST_ATTACHMENTS } from "../runs/upload-limits.js";
import { uploadsSchema } from "../runs/upload-schema.js";

const MAX_TEXT_CHARACTERS = 100_000;

const text = z
  .string()
  .max(
    MAX_TEXT_CHARACTERS,
    `is over the limit of ${MAX_TEXT_CHARACTERS} characters. Put long material in a file, and attach or commit that.`,
  )
  .regex(/\S/, "cannot be empty.");

const repo = z.string().min(1).max(4096);

export const startRunSchema = z.strictObject({
  task: text.describe("What the agent is to do."),
  repo: repo
    .optional()
    .describe(
      "A path on the service's machine, or a URL. Without one, the run has only its attachments, and `ref`, `push` and `pull_request` are refused.",
    ),
  ref: z
    .string()
    .max(1024)
    .optional()
    .describe("The branch, tag or commit to start at. The default is `HEAD`."),
  workflow: z.string().max(200).optional().describe("The workflow to run. The default is `coder`."),
  thinking_level: thinkingLevelSchema
    .optional()
    .describe(
      "The level to think at. The default is the workflow's, or that of the run which this one carries on from.",
    ),
  variant: variantSchema.optional().describe("The variant to run, in place of `thinking_level`."),
  checks: z
    .array(commandSchema)
    .max(50)
    .optional()
    .describe("The commands that the change has to pass, in place of the repository's."),
  max_cost_usd: z
    .number()
    .positive("must be more than 0.")
    .optional()
    .describe("The run's cap in dollars, in place of the workflow's."),
  known_failures: z
    .union([z.literal("accept"), z.boolean()], 'must be "accept", true or false.')
    .transform((value) => (value ? ("accept" as const) : undefined))
    .optional()
    .describe(
      "With `accept` or true, a proven change is verified even if tests that failed at the start still do.",
    ),
  require: requirementSchema
    .optional()
    .describe("The least grade that is good enough. Below it, a pull request stays a draft."),
  unattended: z
    .boolean()
    .optional()
    .describe(
      'Nothing waits for a person. A call that needs approval is denied, and a question is answered with "take the safest reading".',
    ),
  push: z.boolean().optional().describe("Also pushes a local clone's branch to its origin."),
  pull_request: z
    .boolean()
    .optional()
    .describe("Pushes a local clone's branch to its origin, and opens a pull request there."),
  attachments: uploadsSchema.optional(),
  from_runs: z
    .array(z.string().max(100))
    .max(MOST_ATTACHMENTS, `can be at most ${MOST_ATTACHMENTS} runs.`)
    .describe("Completed runs whose output or answer, and reasoning_summary, are attached to the task.")
    .optional()
    .describe(
      "Completed runs whose `output` or `answer`, and `reasoning_summary`, are attached to the task.",
    ),
});
export type StartRun = z.input<typeof startRunSchema>;

export const startFeaturesSchema = startRunSchema
  .pick({
    known_failures: true,
    unattended: true,
    push: true,
    pull_request: true,
  })
  .extend({
    ref: startRunSchema.shape.ref.describe(
      "The branch that the work is for. The default is the one that is checked out.",
    ),
    max_cost_usd: startRunSchema.shape.max_cost_usd.describe(
      "The cap on all the batch's runs, in place of `features.max_cost_usd`.",
    ),
    require: startRunSchema.shape.require.describe(
      "The least grade that the gate accepts. It cannot be laxer than `features.require`.",
    ),
    workflow: startRunSchema.shape.workflow.describe(
      "The workflow that builds each feature, in place of `features.workflow`.",
    ),
    repo: repo.describe("A path on the service's machine, or a URL that is published to."),
    spec: z
      .string()
      .min(1)
      .max(4096)
      .describe("The path of a spec, to plan from and to audit against.")
      .optional()
      .describe("The path of a spec in the repository, to plan from and to audit against."),
    spec_data: z
      .base64("is not in base64.")
      .describe("The spec's content, which Sixphase commits on its branch if the repository lacks it.")
      .optional()
      .describe(
        "The spec's content in base64, which Sixphase commits on its branch if the repository lacks it.",
      ),
    only: z
      .array(z.union([z.string(), z.number()], "must be a feature's id.").transform(String))
      .min(1)
      .optional()
      .describe("The ids of the only features to work on. Their dependencies are not pulled in."),
    retry: z.boolean().optional().describe("Gives each feature that is out of attempts one more."),
  });
export type StartFeatures = Omit<z.infer<typeof startFeaturesSchema>, "known_failures"> &
  Pick<StartRun, "known_failures">;

export const messageSchema = z.strictObject({ text: text.describe("What to tell the agent.") });

export const listQuerySchema = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50).describe("The most entries on one page."),
  cursor: z.string().max(2000).optional().describe("The `next` of the page before."),
});

export const runsQuerySchema = listQuerySchema.extend({
  status: z
    .string()
    .describe("Statuses to keep, separated by commas.")
    .transform((list) => list.split(","))
    .pipe(z.array(runRecordSchema.shape.status))
    .optional()
    .describe(
      "Keeps the runs that have one of these statuses, which are separated by commas, as in `running,waiting`.",
    ),
  workflow: z.string().max(200).optional().describe("Keeps the runs of this workflow."),
  requested_by: z.string().max(400).optional().describe("Keeps the runs that this caller asked for."),
  search: z
    .string()
    .max(400)
    .optional()
    .describe(
      "Keeps the runs that have each of these words, in any case, in their task, follow-up, answer, repository, branch, changed files, id or caller.",
    ),
});

export const diffQuerySchema = z.object({
  of: z
    .enum(["run", "branch"])
    .default("run")
    .describe(
      "For a revision or a fork of one, `run` gives its own change, and `branch` all that merging its branch would bring.",
    ),
});

export const eventsQuerySchema = z.object({
  after: z.coerce
    .number("must be an event's seq.")
    .int()
    .nonnegative()
    .default(0)
    .describe("Leaves out the events up to and including this `seq`."),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(5000)
    .default(1000)
    .describe("The most events on one page. It does not limit a stream."),
});

export const pruneSchema = z.strictObject({
  older_than_days: z
    .number()
    .nonnegative()
    .optional()
    .describe(
      "Removes what finished more than this many days ago. The default is `retention_days` in `service.yaml`.",
    ),
  dry_run: z.boolean().optional().describe("Says what would be done, and changes nothing."),
  branches: z.boolean().optional().describe("Also removes Sixphase's own merged and superseded branches."),
  repo: repo
    .optional()
    .describe("The repository whose branches to remove. The default is every repository that a run names."),
});
export type PruneRequest = z.infer<typeof pruneSchema>;

export const mendSchema = pruneSchema.pick({ dry_run: true });

export const answerSchema = z.strictObject({
  decision: z.enum(["approve", "deny"]).describe("Whether the call may run."),
  reason: z
    .string()
    .max(MAX_TEXT_CHARACTERS)
    .optional()
    .describe("With a denial, the agent is told this. For a question from `ask_user`, this is the answer."),
});
export type AnswerRequest = z.infer<typeof answerSchema>;

export const forkSchema = startRunSchema.pick({ thinking_level: true, max_cost_usd: true }).extend({
  iteration: z
    .int()
    .nonnegative()
    .optional()
    .describe("The iteration at whose end the fork starts. The default is the latest."),
  message: text.optional().describe("What to tell the agent as the fork starts."),
});
export type ForkRun = z.infer<typeof forkSchema>;

const commentSchema = z.strictObject({
  path: z.string().min(1).max(4096).describe("The file that it is about."),
  line: z.int().positive().describe("The line's number."),
  is_removed: z
    .boolean()
    .optional()
    .describe("The change removed the line, so its number is from before the change."),
  code: z
    .string()
    .max(LONGEST_CODE)
    .optional()
    .describe("The lines of the diff that end at that one. The agent is shown them as data."),
  text: text.describe("What the comment says."),
});
export type LineComment = z.infer<typeof commentSchema>;

export const reviseSchema = startRunSchema
  .pick({ thinking_level: true, max_cost_usd: true, known_failures: true })
  .extend({
    text: text
      .optional()
      .describe(
        "What to change, or the next message of the conversation. It is required unless there are comments.",
      ),
    comments: z
      .array(commentSchema)
      .max(MOST_COMMENTS)
      .optional()
      .describe("Comments on lines of the branch's diff, which follow the text."),
    update: z
      .boolean()
      .optional()
      .describe("Whether to merge the base in. By default that is done only if the two conflict."),
  });
export type ReviseRun = z.input<typeof reviseSchema>;

export const reportQuerySchema = z.object({
  workflow: z.string().max(200).optional().describe("Reports on this workflow alone."),
  since: z
    .union([z.iso.date(), z.iso.datetime({ offset: true })], "must be a date, such as 2026-01-31.")
    .optional()
    .describe("Leaves out runs from before this date or time, such as `2026-01-31`."),
});
export type ReportQuery = z.infer<typeof reportQuerySchema>;

export const triageSchema = z.strictObject({
  max_cost_usd: z
    .number()
    .nonnegative()
    .optional()
    .describe("The most that the call may cost, in dollars. The default is 1."),
});

export const correctionSchema = z.strictObject({
  class: labelClassSchema.describe("Why the run failed."),
  reason: z.string().max(4000).optional().describe("What shows it."),
});
export type Correction = z.infer<typeof correctionSchema>;

export const trajectoryQuerySchema = z.object({
  format: z
    .enum(TRAJECTORY_FORMATS)
    .default("chat")
    .describe(
      "`chat` is OpenAI's chat form with `tool_calls`, and `react` is Thought, Action and Observation lines.",
    ),
});

export const predictionsQuerySchema = z.object({
  variant: variantSchema.describe("The variant whose changes to give."),
  repeat: z.coerce.number().int().min(1).default(1).describe("Which repeat of each task to give."),
});

export const fileQuerySchema = z.object({
  path: z.string().min(1).max(4096).describe("The file's path, as the list of files gives it."),
});
