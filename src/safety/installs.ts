import { canInstall } from "../config/narrowing.js";
import { ruleOnCall, strictest } from "../guards/rules.js";
import type { Run } from "../runs/run.js";
import { callsOfUpdates, updateDependencies } from "../tools/update-dependencies.js";
import type { Project } from "../workspace/toolchains/toolchain.js";
import { ruleOnImplied } from "./implied.js";

/** The checks install a changed manifest by themselves, which must be no way round what stops `update_dependencies`. */
export function mayAddPackages(run: Run, projects: readonly Project[]): boolean {
  const { name } = updateDependencies;
  const { approvals } = run.spec.workflow;
  const { verdict } = strictest([
    ruleOnCall(approvals, name, [""]),
    ...callsOfUpdates(projects).map((call) => ruleOnImplied(approvals, call)),
  ]);
  const wasApproved = [...run.progress.approvals.values()].some(
    ({ tool, status }) => tool === name && status === "approved",
  );
  return canInstall(run.workflow) && (verdict === "allow" || (verdict === "ask" && wasApproved));
}
