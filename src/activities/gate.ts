import { clip } from "../runs/markup.js";
import type { Checkout } from "../workspace/checkout.js";
import { type CheckRun, runChecks } from "../workspace/checks.js";
import { openCheckout, refusalToRunUnconfined } from "./prepare.js";
import { applySeed } from "./seed.js";
import { type Activity, done, type Step, stop } from "./step.js";

/** The end-to-end gate: the checks, then `e2e` for this feature and for each that already passes, on the merged tree. */
export const gate: Activity<"gate"> = async (step) => {
  const { run, signal, call, services } = step;
  const { checks, e2e } = run.spec.profile;
  await applySeed(step);
  const refusal = refusalToRunUnconfined(step, call.key, "checks", [...checks, ...(e2e ? [e2e] : [])]);
  if (refusal) return stop("checks_failed", `The gate's commands were not approved. ${refusal}`);

  const checkout = await openCheckout(step);
  const failure =
    failureIn(step, await runChecks(checkout, checks, signal)) ?? (await failingFeature(step, checkout));
  const output = failure && clip(services.secrets.redact(failure), 8000);
  step.emit({ type: "verification", passed: !failure, tree: run.progress.checkpoint.tree, output });
  return failure ? stop("checks_failed", "The gate failed on the merged tree.") : done(null);
};

async function failingFeature(step: Step, checkout: Checkout): Promise<string | undefined> {
  const { spec, progress } = step.run;
  const { e2e } = spec.profile;
  if (!e2e || !spec.gate) return undefined;
  const runE2e = (id: string): Promise<CheckRun> =>
    runChecks(checkout, [`export SIXPHASE_FEATURE_ID=${quoted(id)}; ${e2e}`], step.signal);

  const own = failureIn(step, await runE2e(spec.gate.feature_id));
  if (own) return own;
  for (const { id, was_gated } of spec.gate.earlier) {
    const failure = failureIn(step, await runE2e(id));
    if (!failure) continue;
    // Someone else marked this one as passing, and its test may never have passed.
    if (!was_gated) {
      await checkout.restore(spec.source);
      const failedBefore = !(await runE2e(id)).results[0]?.passed;
      await checkout.restore(progress.checkpoint);
      if (failedBefore) {
        step.emit({
          type: "notice",
          text: `Feature ${id} is marked as passing, but its e2e test failed before this change too.`,
        });
        continue;
      }
    }
    return `The change breaks feature ${id}, which passed before.\n${failure}`;
  }
  return undefined;
}

function failureIn(step: Step, { results, report }: CheckRun): string | undefined {
  for (const result of results) step.emit({ type: "check", by: "sixphase", ...result });
  return results.every(({ passed }) => passed) ? undefined : report;
}

function quoted(text: string): string {
  return `'${text.replaceAll("\0", "").replaceAll("'", "'\\''")}'`;
}
