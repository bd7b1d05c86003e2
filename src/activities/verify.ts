import { cutToFit, resultLimit } from "../tools/cut.js";
import { runChecks } from "../workspace/checks.js";
import { openCheckout } from "./prepare.js";
import { type Activity, done } from "./step.js";

const FAILURES_ON_ONE_TREE = 3;

/** Phase 6: Sixphase's own run of the checks, on exactly the files that the branch will hold. */
export const verify: Activity<"verify"> = async (step) => {
  const { run, services, signal } = step;
  const { spec, progress } = run;
  const { tree } = progress.checkpoint;
  const earlier = progress.verifications.filter((verification) => verification.tree === tree);
  // Undoing every change is no way out once the checks have failed.
  const isUntouched = tree === spec.source.tree && progress.verifications.length === 0;
  if (spec.profile.checks.length === 0 || isUntouched || earlier.at(-1)?.passed) return done("passed");

  const { results, report } = await runChecks(await openCheckout(step), spec.profile.checks, signal);
  const passed = results.every((result) => result.passed);
  const limit = resultLimit(spec.workflow.context_budget, 1);
  const output = passed ? undefined : await cutToFit({ text: report }, limit, { run, store: services.store });
  for (const result of results) step.emit({ type: "check", by: "sixphase", ...result });
  step.emit({ type: "verification", passed, tree, output });

  if (passed) return done("passed");
  return done(earlier.length + 1 < FAILURES_ON_ONE_TREE ? "failed" : "failed_again");
};
