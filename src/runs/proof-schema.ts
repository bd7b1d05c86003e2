import { z } from "zod";
import { REQUIREMENTS } from "../config/choices.js";
import { withMeanings } from "../config/meanings.js";

const names = z.array(z.string());

export const proofSchema = z
  .object({
    grade: withMeanings(z.enum(["proven", "unproven", "weakened", "failed"]), {
      proven:
        "The change passes, weakens nothing, and some test fails without it and passes with it. It is verified.",
      unproven:
        "The change passes and weakens nothing, but no test tells it from the starting code. It is verified.",
      weakened:
        "The change passes only because a test was skipped, removed or loosened, or the checks were redefined.",
      failed: "The change does not install, build or pass.",
    }).describe("The change's grade."),
    fixed: names.describe("These failed at the start, and now pass as they were written."),
    added: names.describe("These are new, and fail without the change."),
    changed: names.describe(
      "These were edited, or their fixtures or settings were, and fail without the change. That is a change of behaviour, so read them.",
    ),
    removed: names.describe(
      "These are gone or skipped, and would still pass. A test that is only moved or renamed is not listed.",
    ),
    weakened: names.describe(
      "These would fail as they were written, but are gone, skipped or loosened, or no longer run.",
    ),
    broken: names.describe("These fail, and did not at the start."),
    still_failing: names.describe("These failed at the start too, or could not be loaded there."),
    flaky: names.describe("These gave both results on one tree. They prove nothing, and break nothing."),
    whole_checks: names.describe(
      "These are checks whose tests could not be read, so that each stood in as one test.",
    ),
    failures: z
      .array(
        z.object({
          name: z.string().describe("The test's name."),
          message: z.string().describe("What it failed with."),
        }),
      )
      .describe("The first 20 tests that fail."),
  })
  .meta({
    title: "Proof",
    description:
      "What a change's passing checks are worth. Each list has up to 1,000 names of tests, or of checks whose tests cannot be read.",
  });
export type Proof = z.infer<typeof proofSchema>;
export type Failure = Proof["failures"][number];

export const requirementSchema = z.enum(REQUIREMENTS);
export type Requirement = z.infer<typeof requirementSchema>;
