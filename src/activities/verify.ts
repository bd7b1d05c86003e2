import type { Profile } from "../config/repository.js";
import type { StepOutcome } from "../loop/protocol.js";
import { checkTree } from "../proof/check-tree.js";
import { startBranchProof, withBranchTests } from "../proof/prove-branch.js";
import type { EventOf } from "../runs/events.js";
import { productOf } from "../runs/pin.js";
import { atMost, describeProof, failsAsBefore, type Proof } from "../runs/proof.js";
import { runHooks } from "../safety/hook.js";
import { clip } from "../text.js";
import { cutToFit, resultLimit } from "../tools/cut.js";
import { isLastIteration, rejectedByProgram, timesSentBack, wrongShape } from "./check-answer.js";
import { openCheckout, refusalToRunUnconfined } from "./checkout.js";
import { findBadCitations } from "./citations.js";
import { findUnresolved } from "./conflicts.js";
import { catchUpWithBranch, newTip } from "./follow-branch.js";
import { adoptOwnChecks } from "./own-checks.js";
import { block } from "./screen.js";
import { ruleBrokenByAnswer } from "./screen-output.js";
import { cueFor } from "./send-back.js";
import { type Activity, done, type Step, stop } from "./step.js";

type SentBack = StepOutcome<"failed" | "blocked">;

const FAILURES_ON_ONE_TREE = 3;
const NAMES_SHOWN = 50;

/** Phase 6: what a final answer must get past. The output rules, its schema, the checks, a program's validator, and the operator's hooks. */
export const verify: Activity<"verify"> = async (step) => {
  const broken = ruleBrokenByAnswer(step.run);
  if (broken) return block(step, "The answer", broken);
  if (await catchUpWithBranch(step)) return done("blocked");
  const product = productOf(step.run.spec.workflow);
  const failed =
    wrongShape(step) ??
    (await unfinishedFiles(step)) ??
    (await failedJobTest(step)) ??
    (product ? await failedProduct(step, product) : await failedChecks(step)) ??
    (await wrongCitations(step)) ??
    (await rejectedByProgram(step)) ??
    (await hookObjection(step));
  // The checks can take minutes. If the branch has moved meanwhile, this step is taken again.
  return failed ?? ((await newTip(step)) ? { kind: "wait", ms: 0 } : done("passed"));
};

/** For a run with no model, whose one step is a check: records how that went, and ends the run with `error` if it failed. */
export function concludeCheck(
  step: Step,
  failure: string | undefined,
  error: string,
  proof?: Proof,
): StepOutcome<null> {
  const output = failure && clip(step.services.secrets.redact(failure), 8000);
  step.emit({
    type: "verification",
    passed: !failure,
    tree: step.run.progress.checkpoint.tree,
    output,
    proof,
  });
  return failure ? stop("checks_failed", error) : done(null);
}

/** What makes it pointless to run the checks. */
async function unfinishedFiles(step: Step): Promise<SentBack | undefined> {
  const problem = (await findUnresolved(step)) ?? (await adoptOwnChecks(step));
  return problem ? recordVerification(step, { passed: false, output: problem }) : undefined;
}

async function failedJobTest(step: Step): Promise<SentBack | undefined> {
  const { plan, progress } = step.run;
  const test = plan.alsoPasses && step.services.jobTests[plan.alsoPasses];
  if (!test || progress.isUnchanged || progress.verification?.passed) return undefined;
  const problem = await test(step);
  return typeof problem === "string"
    ? recordVerification(step, { passed: false, output: await fitted(step, problem) })
    : problem;
}

/** Sixphase's own run of the checks, on exactly the files that the branch will hold. */
async function failedChecks(step: Step): Promise<SentBack | undefined> {
  const { spec, progress } = step.run;
  const { checks } = progress.profile;
  // Undoing every change is no way out once the checks have failed.
  const isUntouched = progress.isUnchanged && progress.verifications.length === 0;
  if (checks.length === 0 || isUntouched || progress.verification?.passed) return undefined;

  const ownSetup = (step.run.plan.bringsChecks && progress.profile.setup) || [];
  const refusal = refusalToRunUnconfined(step, step.call.key, "checks", [ownSetup, checks].flat());
  if (refusal)
    return stop("checks_failed", `The checks were not approved, so nothing is verified. ${refusal}`);
  return spec.proof ? failedProof(step) : failedWithoutProof(step);
}

async function failedProof(step: Step): Promise<SentBack | undefined> {
  const { run, services } = step;
  const context = await openCheckout(step);
  const proving = await startBranchProof(context, services.store.storage);
  if (!proving) return undefined;
  const { proof, weakens_branch } = await withBranchTests(
    context,
    services.store.storage,
    await proving.conclude(),
  );
  const cue = await cueFor(step, proof);
  const passed = proof.grade !== "failed";
  const isShown = !passed || cue === "weakened";
  const text = passed || proving.checks.passed ? describeProof(proof, NAMES_SHOWN) : proving.checks.report;
  const sentBack = recordVerification(step, {
    passed,
    output: isShown ? await fitted(step, text) : undefined,
    proof,
    cue,
    weakens_branch,
  });
  if (!failsAsBefore(proof)) return sentBack;

  // The agent has seen these once. If it leaves the files as they are, they are none of its business.
  const isFinal = run.progress.verification || isLastIteration(step);
  return isFinal ? stop("checks_failed", describeKnownFailures(proof, run.progress.profile)) : sentBack;
}

async function failedWithoutProof(step: Step): Promise<SentBack | undefined> {
  const { passed, results, report } = await checkTree(await openCheckout(step));
  if (results.length === 0) return undefined;
  return recordVerification(step, { passed, output: passed ? undefined : await fitted(step, report) });
}

function describeKnownFailures({ still_failing }: Proof, { known_failures }: Profile): string {
  const remedy = known_failures
    ? "known_failures accepts that only for a change that some test shows to work."
    : 'Mend that first, or accept it for a proven change with "known_failures: accept" in sixphase.yaml.';
  return `The change breaks nothing, but these failed before it and still do: ${atMost(5, still_failing).join(", ")}. ${remedy}`;
}

function fitted({ run, services }: Step, text: string): Promise<string> {
  const limit = resultLimit(run.spec.workflow.context_budget, 1);
  return cutToFit({ text: services.secrets.redact(text) }, limit, { run, store: services.store });
}

async function failedProduct(step: Step, product: string): Promise<SentBack | undefined> {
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
  return recordVerification(step, { passed: !problem, output: problem });
}

function recordVerification(
  step: Step,
  verdict: Pick<EventOf<"verification">, "passed" | "output" | "proof" | "cue" | "weakens_branch">,
): SentBack | undefined {
  const { checkpoint, verifications } = step.run.progress;
  step.emit({ type: "verification", tree: checkpoint.tree, ...verdict });
  if (verdict.passed) return verdict.cue && done("blocked");
  if (verifications.filter(({ tree }) => tree === checkpoint.tree).length + 1 < FAILURES_ON_ONE_TREE)
    return done("failed");
  return stop("checks_failed", "The checks fail, and the agent keeps answering without a change.");
}

/** The report goes back once. After that it is worth more with a warning than not at all. */
async function wrongCitations(step: Step): Promise<StepOutcome<"blocked"> | undefined> {
  const { spec, progress } = step.run;
  const bad =
    spec.workflow.produces === "citations"
      ? await findBadCitations(progress.answer ?? "", await step.history(), progress.checkpoint.tree)
      : [];
  if (bad.length === 0) return undefined;
  const cue = spec.prompts.cues.bad_citations;
  if (isLastIteration(step) || timesSentBack(step, "citations") > 0) {
    step.emit({ type: "notice", text: `The answer cites places that do not exist: ${bad.join(", ")}` });
    return undefined;
  }
  step.emit({ type: "note", about: "citations", text: `${cue}\n${bad.join("\n")}` });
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
