import { z } from "zod";
import { withMeanings } from "../../config/meanings.js";
import { thinkingLevelSchema } from "../../config/variants.js";
import { STOP_REASONS } from "../../loop/protocol.js";
import { proofSchema } from "../../runs/proof-schema.js";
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
    reason: z.string().nullable().describe("Why it was not accepted."),
    proof: proofSchema.nullable().describe("The gate's proof, or the coder's until there is one."),
    stage: stageSchema.describe("The stage that it has reached."),
    runs: z.partialRecord(stageSchema, z.string()).describe("The id of each stage's run."),
    cost_usd: z.number().nullable().describe("What its runs have cost. It is null if a model has no price."),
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
        }),
      )
      .describe("What a person can do now."),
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
