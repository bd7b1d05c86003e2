import { clip } from "../runs/markup.js";
import { type CheckRun, runChecks } from "../workspace/checks.js";
import { checkTree } from "../workspace/environments/check-tree.js";
import { Shell } from "../workspace/environments/context.js";
import type { SetupFailure } from "../workspace/environments/ready.js";
import { quote } from "../workspace/toolchains/shell.js";
import {
  commandContext,
  openCheckout,
  openToVerify,
  refusalToRunUnconfined,
  requireChecksCanRun,
} from "./prepare.js";
import { applySeed } from "./seed.js";
import { type Activity, done, type Step, stop } from "./step.js";

/** The end-to-end gate: the checks, then `e2e` for this feature and for each that already passes, on the merged tree. */
export const gate: Activity<"gate"> = async (step) => {
  const { run, call, services } = step;
  const { checks, e2e } = run.spec.profile;
  // An interrupted try may have left the checkout built from the tree before the change.
  await services.workspaces.release(run);
  await services.workspaces.remove(run.id);
  await applySeed(step);
  const refusal = refusalToRunUnconfined(step, call.key, "checks", [...checks, ...(e2e ? [e2e] : [])]);
  if (refusal) return stop("checks_failed", `The gate's commands were not approved. ${refusal}`);

  const checked = await checkTree(commandContext(step, await openCheckout(step)));
  requireChecksCanRun(step);
  const failure = failureIn(step, checked) ?? (await failingFeature(step, checked.shell));
  const output = failure && clip(services.secrets.redact(failure), 8000);
  step.emit({ type: "verification", passed: !failure, tree: run.progress.checkpoint.tree, output });
  return failure ? stop("checks_failed", "The gate failed on the merged tree.") : done(null);
};

async function failingFeature(step: Step, merged: Shell | SetupFailure): Promise<string | undefined> {
  const { source, profile, gate } = step.run.spec;
  const { e2e } = profile;
  if (!e2e || !gate) return undefined;
  const runE2e = (id: string, shell = merged): Promise<CheckRun> =>
    runChecks(shell, [`export SIXPHASE_FEATURE_ID=${quote(id.replaceAll("\0", ""))}; ${e2e}`]);

  const own = failureIn(step, await runE2e(gate.feature_id));
  if (own) return own;

  // Someone else marked these as passing, and their tests may never have passed.
  const doubtful = new Map<string, string>();
  for (const { id, was_gated } of gate.earlier) {
    const failure = failureIn(step, await runE2e(id));
    if (!failure) continue;
    const breakage = `The change breaks feature ${id}, which passed before.\n${failure}`;
    if (was_gated) return breakage;
    doubtful.set(id, breakage);
  }
  if (doubtful.size === 0) return undefined;

  // An e2e test may use what setup or the checks build, which would otherwise be the change's, or missing.
  const old = await openToVerify(step, source);
  await runChecks(old, step.run.progress.profile.checks);
  for (const [id, breakage] of doubtful) {
    if (!(old instanceof Shell) || (await runE2e(id, old)).results[0]?.passed) return breakage;
    step.emit({
      type: "notice",
      text: `Feature ${id} is marked as passing, but its e2e test fails, and did before Sixphase's change too.`,
    });
  }
  return undefined;
}

function failureIn(step: Step, { results, report }: CheckRun): string | undefined {
  for (const result of results) step.emit({ type: "check", by: "sixphase", ...result });
  return results.every(({ passed }) => passed) ? undefined : report;
}
