import type { StepOutcome } from "../loop/protocol.js";
import { checkTree } from "../proof/check-tree.js";
import { productOf } from "../runs/pin.js";
import { runHooks } from "../safety/hook.js";
import { findBrokenRule } from "../safety/prompt.js";
import { clip } from "../text.js";
import { cutToFit, resultLimit } from "../tools/cut.js";
import { openCheckout, refusalToRunUnconfined } from "./checkout.js";
import { findBadCitations } from "./citations.js";
import { block } from "./screen.js";
import { type Activity, done, type Step, stop } from "./step.js";

const FAILURES_ON_ONE_TREE = 3;

/** Phase 6: what a final answer must get past. The output validator, the checks, and the operator's hooks. */
export const verify: Activity<"verify"> = async (step) => {
  const { spec, transcript } = step.run;
  const broken = findBrokenRule(
    spec.guardrails.output.rules,
    transcript.lastWords || (step.run.progress.answer ?? ""),
  );
  if (broken) return block(step, "The answer", broken);
  const product = productOf(spec.workflow);
  const failed = product ? await failedProduct(step, product) : await failedChecks(step);
  return failed ?? (await wrongCitations(step)) ?? (await hookObjection(step)) ?? done("passed");
};

/** For a run with no model, whose one step is a check: records how that went, and ends the run with `error` if it failed. */
export function concludeCheck(step: Step, failure: string | undefined, error: string): StepOutcome<null> {
  const output = failure && clip(step.services.secrets.redact(failure), 8000);
  step.emit({ type: "verification", passed: !failure, tree: step.run.progress.checkpoint.tree, output });
  return failure ? stop("checks_failed", error) : done(null);
}

/** Sixphase's own run of the checks, on exactly the files that the branch will hold. */
async function failedChecks(step: Step): Promise<StepOutcome<"failed"> | undefined> {
  const { run, services } = step;
  const { spec, progress } = run;
  const { checks } = progress.profile;
  const { tree } = progress.checkpoint;
  const earlier = progress.verifications.filter((verification) => verification.tree === tree);
  // Undoing every change is no way out once the checks have failed.
  const isUntouched = tree === spec.source.tree && progress.verifications.length === 0;
  if (checks.length === 0 || isUntouched || earlier.at(-1)?.passed) return undefined;

  const refusal = refusalToRunUnconfined(step, step.call.key, "checks", checks);
  if (refusal)
    return stop("checks_failed", `The checks were not approved, so nothing is verified. ${refusal}`);

  const { passed, results, report } = await checkTree(await openCheckout(step));
  if (results.length === 0) return undefined;
  const limit = resultLimit(spec.workflow.context_budget, 1);
  const output = passed
    ? undefined
    : await cutToFit({ text: services.secrets.redact(report) }, limit, { run, store: services.store });
  return recordVerification(step, output);
}

async function failedProduct(step: Step, product: string): Promise<StepOutcome<"failed"> | undefined> {
  const { progress } = step.run;
  const validator = step.services.validators[product];
  if (!validator) return stop("checks_failed", `This service cannot check a ${product}.`);
  // A delegated run starts with its parent's edits.
  const problem = await validator.findProblem(
    await step.history(),
    progress.checkpointAt(0).tree,
    progress.checkpoint.tree,
  );
  step.emit({ type: "check", by: "sixphase", command: validator.title, passed: !problem, exit_code: null });
  return recordVerification(step, problem);
}

function recordVerification(step: Step, failure: string | undefined): StepOutcome<"failed"> | undefined {
  const { checkpoint, verifications } = step.run.progress;
  step.emit({ type: "verification", passed: failure === undefined, tree: checkpoint.tree, output: failure });
  if (failure === undefined) return undefined;
  if (verifications.filter(({ tree }) => tree === checkpoint.tree).length + 1 < FAILURES_ON_ONE_TREE)
    return done("failed");
  return stop("checks_failed", "The checks fail, and the agent keeps answering without a change.");
}

/** The report goes back once. After that it is worth more with a warning than not at all. */
async function wrongCitations(step: Step): Promise<StepOutcome<"blocked"> | undefined> {
  const { spec, events, progress } = step.run;
  const bad =
    spec.workflow.produces === "citations"
      ? await findBadCitations(progress.answer ?? "", await step.history(), progress.checkpoint.tree)
      : [];
  if (bad.length === 0) return undefined;
  const cue = spec.prompts.cues.bad_citations;
  if (
    progress.iteration >= spec.workflow.max_iterations ||
    events.some((event) => event.type === "note" && !event.inherited && event.text.startsWith(cue))
  ) {
    step.emit({ type: "notice", text: `The answer cites places that do not exist: ${bad.join(", ")}` });
    return undefined;
  }
  step.emit({ type: "note", text: `${cue}\n${bad.join("\n")}` });
  return done("blocked");
}

async function hookObjection(step: Step): Promise<StepOutcome<"blocked"> | undefined> {
  const { spec, progress, events } = step.run;
  if (spec.workflow.hooks.before_finish.length === 0) return undefined;
  const earlier = events.filter(
    (event) => event.type === "denied" && event.layer === "hook" && !event.tool && !event.inherited,
  ).length;
  const details = { answer: progress.answer, stop_hook_active: earlier > 0 };
  const objection = await runHooks("before_finish", details, await openCheckout(step));
  if (!objection) return undefined;

  step.emit({ type: "denied", layer: "hook", reason: objection });
  if (earlier + 1 >= FAILURES_ON_ONE_TREE)
    return stop("guardrail", `The before_finish hook kept blocking: ${objection}`);
  step.emit({ type: "note", text: `${spec.prompts.cues.finish_blocked}\n${objection}` });
  return done("blocked");
}
