import { z } from "zod";
import { withMeanings } from "../../config/meanings.js";
import { thinkingLevelSchema } from "../../config/variants.js";
import { STOP_REASONS } from "../../loop/protocol.js";
import { proofSchema, requirementSchema } from "../../runs/proof-schema.js";
import { runRecordSchema } from "../../runs/record.js";

const stageSchema = z.enum(["coder", "critic", "gate"]);
export type Stage = z.infer<typeof stageSchema>;

const outcomeSchema = z.enum([
  "accepted",
  "rejected",
  "gate_failed",
  "conflict",
  "sent_back",
  "interrupted",
  ...STOP_REASONS,
]);
export type AttemptOutcome = z.infer<typeof outcomeSchema>;

const attemptSchema = z
  .object({
    run_id: z.string().describe("The coder's run."),
    thinking_level: thinkingLevelSchema.describe("The level that the coder thought at."),
    outcome: outcomeSchema
      .nullable()
      .describe(
        "How it ended, or null until it has. The critic gives `rejected`, and a stop reason is the coder's. `conflict`, `sent_back` and `interrupted` are no fault of the agent's, and use no attempt.",
      ),
    paused: z
      .boolean()
      .describe(
        "Whether it has no outcome and nothing is working on it. Its work is kept, to be taken up again.",
      ),
    reason: z.string().nullable().describe("Why it was not accepted."),
    cause: z
      .string()
      .nullable()
      .describe("The part of `reason` that says what went wrong, if one stands out."),
    proof: proofSchema.nullable().describe("The gate's proof, or the coder's until there is one."),
    stage: stageSchema.describe("The stage that it has reached."),
    runs: z.partialRecord(stageSchema, z.string()).describe("The id of each stage's run."),
    cost_usd: z.number().nullable().describe("What its runs have cost. It is null if a model has no price."),
    batch_cost_usd: z
      .number()
      .nullable()
      .describe("The part of `cost_usd` that this batch paid. Earlier batches paid the rest."),
  })
  .meta({
    title: "Attempt",
    description: "One try at a feature, which goes from the coder to the critic and then to the gate.",
  });
export type AttemptRecord = z.infer<typeof attemptSchema>;

const statusSchema = withMeanings(
  z.enum(["passing", "working", "staged", "retrying", "pending", "failed", "skipped", "not_selected"]),
  {
    passing: "It is marked as passing.",
    working: "An attempt is under way.",
    staged: "It has passed its gate, and reaches the branch with the next sweep.",
    retrying: "Its attempt failed, and the message that starts the next is on the queue.",
    pending: "It is waiting for its turn.",
    failed:
      "It is out of attempts and left for a person, or this batch has put it aside after a cancel or a fault.",
    skipped: "It depends on a feature that this batch will not make pass.",
    not_selected: "The list sets it aside, or the batch was told to work only on other features.",
  },
);
export type FeatureStatus = z.infer<typeof statusSchema>;

const questionSchema = z.object({
  question: z.string().describe("What the agent asked."),
  assumption: z.string().nullable().describe("What it said that it would assume."),
});
export type Question = z.infer<typeof questionSchema>;

export const featureSchema = z
  .object({
    id: z.string().describe("The feature's id in the list."),
    description: z.string().describe("What the list says that it is."),
    category: z.string().nullable().describe("Its category in the list."),
    details: z.array(z.string()).describe("The rest of its text in the list, such as its steps."),
    depends_on: z.array(z.string()).describe("The ids of the features that must pass first."),
    passes: z.boolean().describe("Whether its status is `passing`."),
    status: statusSchema.describe("Where it stands."),
    reason: z.string().nullable().describe("Why it has that status."),
    cause: z.string().nullable().describe("The part of `reason` that says what went wrong."),
    questions: z
      .array(questionSchema)
      .describe("The questions that nobody answered, so that the agent went on without."),
    assumptions: z.array(z.string()).describe("What the agent says that it assumed."),
    attempts: z.array(attemptSchema).describe("Its attempts, oldest first."),
    current_run: runRecordSchema
      .pick({ id: true, iterations: true, phase: true, pending_approvals: true, delay: true })
      .optional()
      .describe("The run that is working on it now."),
  })
  .meta({ title: "Feature", description: "Where one feature of a list stands." });
export type FeatureRecord = z.infer<typeof featureSchema>;

const repeatSchema = z
  .object({
    repo: z.string().describe("The repository."),
    ref: z.string().optional().describe("The branch that the work is for."),
    spec: z.string().optional().describe("The path of the spec."),
    workflow: z.string().optional().describe("The workflow that builds the features."),
    only: z.array(z.string()).optional().describe("The features to work on."),
    unattended: z.boolean().optional().describe("Whether nothing waits for a person."),
    known_failures: z.literal("accept").optional().describe("Whether tests that already fail are accepted."),
    require: requirementSchema.optional().describe("The least grade that the gate accepts."),
    push: z.boolean().optional().describe("Whether the branch is pushed to the clone's origin."),
    pull_request: z.boolean().optional().describe("Whether a pull request is opened there."),
    max_cost_usd: z.number().describe("The cap."),
    retry: z.boolean().optional().describe("Whether each failed feature gets one more attempt."),
  })
  .describe("The body of the `POST /features` that starts the next batch, with the options of this one.");
export type RepeatRequest = z.infer<typeof repeatSchema>;

const actionSchema = z.object({
  kind: withMeanings(z.enum(["answer", "resume", "watch", "carry_on", "retry", "merge", "tidy"]), {
    answer: "Answer the question or the approval of the run `run_id`.",
    resume: "Resume the batch, which a damaged history holds up.",
    watch: "Follow the batch.",
    carry_on: "Send `request`, to build what is left.",
    retry: "Send `request`, to try what failed again.",
    merge: "Merge the batch's branch into `into`.",
    tidy: "Prune its branches once the work has been merged.",
  }).describe("What the step is."),
  run_id: z.string().optional().describe("The run that is waiting."),
  request: repeatSchema.optional(),
  into: z.string().nullish().describe("The branch that the work is for, if it is for one."),
});

export const batchSchema = z
  .object({
    features: z.array(featureSchema).describe("The list's features."),
    preparation: z
      .array(featureSchema)
      .describe("The plan and the foundation, if the batch has worked on them."),
    id: z.string().describe("The batch's id."),
    status: z.enum(["running", "completed", "failed", "cancelled"]).describe("Where the batch stands."),
    /** Absent from the record of a batch that ended before format 7. */
    ...runRecordSchema.pick({ requested_by: true, cancelled_by: true }).partial().shape,
    repo: z.string().describe("The repository's path or URL."),
    branch: z
      .string()
      .nullable()
      .describe("The branch that holds the accepted features. It is null until it holds one."),
    pull_request: z.string().nullable().describe("The URL of its pull request."),
    accepted: z.array(z.string()).describe("The ids of the features that this batch got accepted."),
    checks: z.array(z.string()).describe("The commands that every feature has to pass."),
    e2e: z.string().nullable().describe("The command that tests one feature."),
    sweep: runRecordSchema
      .pick({ id: true, pending_approvals: true, delay: true })
      .nullable()
      .describe("The sweep that is under way."),
    audit: z
      .array(
        z.object({
          run_id: z.string().describe("The auditor's run."),
          part: z.string().describe("The part of the spec that it read."),
          findings: z
            .string()
            .nullable()
            .describe("Its answer. It is null until the auditor has answered, or if it could not."),
          error: z.string().nullable().describe("Why it could not answer."),
          delay: runRecordSchema.shape.delay
            .optional()
            .describe("It is null or absent unless the auditor is waiting for the model or a sandbox."),
        }),
      )
      .describe("What the auditor says of each part of the spec."),
    next: z
      .array(
        z.object({
          purpose: z.string().describe("What the command is for."),
          command: z.string().describe("The command to run."),
          action: actionSchema
            .optional()
            .describe("The same step as data, for a client that is not a terminal."),
        }),
      )
      .describe("What a person can do now."),
    delay: runRecordSchema.shape.delay.describe(
      "It is null unless one of its runs is waiting for the model or a sandbox, and is then the oldest such delay.",
    ),
    needs_resume: z
      .literal(true)
      .optional()
      .describe("It is present while a damaged history holds it up. Resuming it mends that."),
    latest_revision: z
      .string()
      .optional()
      .describe("The latest revision that has added to its branch since it ended, or is doing so."),
    latest_batch: z
      .string()
      .optional()
      .describe(
        "The repository's latest batch, if that is a later one. The branch may have moved on since this one ended.",
      ),
    report: z
      .string()
      .nullable()
      .describe(
        "The report as plain text. It is null until the batch has ended, or has nothing left but to wait for a person.",
      ),
    cost_usd: z.number().describe("What all its runs have cost."),
    max_cost_usd: z.number().describe("The cap that its runs share."),
    error: z.string().nullable().describe("Why it stopped, and what to do about it."),
    notices: z.array(z.string()).describe("What Sixphase has to tell the user about the batch."),
    created_at: z.string().describe("When it was asked for."),
    finished_at: z.string().nullable().describe("When it ended."),
  })
  .meta({
    title: "Batch",
    description:
      "A feature batch's record. `sixphase show ID --json` prints it, and `GET /features/{id}` returns it.",
  });
export type BatchRecord = z.infer<typeof batchSchema>;
