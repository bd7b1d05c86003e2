import { canInstall } from "../../config/narrowing.js";
import { ruleOnCall, strictest } from "../../config/rules.js";
import type { Run } from "../../runs/run.js";
import { quote } from "../../workspace/toolchains/shell.js";
import type { Project } from "../../workspace/toolchains/toolchain.js";
import { commandOf, type ImpliedCall } from "./call.js";
import { ruleOnImplied } from "./implied.js";
import { parseShell } from "./shell.js";

/** The checks install a changed manifest by themselves, which must be no way round what stops the tools that do. */
export function mayAddPackages(
  run: Run,
  projects: readonly Project[],
  installers: readonly string[],
): boolean {
  const { approvals } = run.spec.workflow;
  const { verdict } = strictest([
    ...installers.map((name) => ruleOnCall(approvals, name, [""])),
    ...callsOfUpdates(projects).map((call) => ruleOnImplied(approvals, call)),
  ]);
  const wasApproved = [...run.progress.approvals.values()].some(
    ({ tool, status }) => installers.includes(tool) && status === "approved",
  );
  return canInstall(run.workflow) && (verdict === "allow" || (verdict === "ask" && wasApproved));
}

/** A toolchain's own shell syntax hides nothing, so rules judge only the commands in it. */
export function callsOfUpdates(projects: readonly Project[]): ImpliedCall[] {
  return projects
    .flatMap(({ update = "" }) => parseShell(update).commands)
    .map(({ words }) =>
      commandOf(
        words
          .filter((word) => !/^\w+=/.test(word))
          .map(quote)
          .join(" "),
      ),
    );
}
