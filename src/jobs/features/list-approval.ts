import { mergeChange } from "../../activities/merge-change.js";
import { type Step, stop } from "../../activities/step.js";
import { concludeCheck } from "../../activities/verify.js";
import type { StepOutcome } from "../../loop/protocol.js";
import { answerTo, describeRefusal } from "../../safety/approval.js";
import { firstLine } from "../../text.js";
import { FINDING, type Finding } from "./finding.js";
import { FEATURE_LIST, readFeatureList } from "./list.js";

/** Stands in for a tool's name in the approval. */
const TOOL = "feature_list";

/** A planner's list lands once a person has approved it, or at once if nobody attends the batch. */
export async function approveList(step: Step, plannerId: string): Promise<StepOutcome<null>> {
  const { run, services } = step;
  await mergeChange(step);
  if (run.plan.reach !== "attended") return concludeCheck(step, undefined, "");

  const list = await (await step.history()).read(run.progress.checkpoint.tree, FEATURE_LIST);
  const features = readFeatureList(list).filter(({ passes }) => !passes);
  const planner = await services.store.open(plannerId);
  const approval = answerTo(run, {
    about: TOOL,
    tool: TOOL,
    input: {
      features: features.map(({ id, description }) => `${id}  ${firstLine(description, 160)}`).join("\n"),
      planner: planner.progress.answer ?? "",
    },
    reason: `${features.length} features are to be built. Their steps are in the diff of run ${plannerId}. A reason to deny goes back to the planner.`,
  });
  if (approval.status === "approved") return concludeCheck(step, undefined, "");
  await step.save(FINDING, { sent_back: approval.answer } satisfies Finding);
  return stop(
    "checks_failed",
    `The list was not approved. ${describeRefusal(approval)} To edit it yourself, commit the diff of run ${plannerId}.`,
  );
}
