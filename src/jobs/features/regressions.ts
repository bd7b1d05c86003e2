import type { Step } from "../../activities/step.js";
import type { Marked, Sweep } from "../../runs/role.js";
import { WorkspaceError } from "../../workspace/git/history.js";
import type { E2e, E2eFailure } from "./e2e.js";
import type { Break } from "./finding.js";

/** Finding where a test first fails takes a few checkouts. Any more are left for the next look. */
const MOST_TRACED = 5;

/**
 * Runs the marked features' tests on the last commit of a line, and traces each failure to the commit that brought
 * it. A failure that is older than the line ends the run, unless it is `tolerated` or no gate ever saw that test pass.
 */
export async function findBreaks(
  step: Step,
  tests: E2e,
  { line, marked }: Pick<Sweep, "line" | "marked">,
  tolerated: boolean,
): Promise<Break[]> {
  const last = line.length - 1;
  const commitAt = (index: number): Sweep["line"][number] => line[index] as Sweep["line"][number];
  const ownCommit = (id: string): number => line.findIndex(({ feature_id }) => feature_id === id);
  const isBinding = ({ id, was_gated }: Marked): boolean => ownCommit(id) > 0 || (was_gated && !tolerated);

  const failing = new Map<Marked, E2eFailure>();
  for (const feature of marked) {
    const failure = await tests.lastingFailureOf(feature.id, commitAt(last));
    if (failure) failing.set(feature, failure);
    if (failure && [...failing.keys()].filter(isBinding).length >= MOST_TRACED) break;
  }
  for (const feature of [...failing.keys()].filter(({ id }) => ownCommit(id) < 0)) {
    const failure = await tests.lastingFailureOf(feature.id, commitAt(0));
    if (!failure) continue;
    failing.delete(feature);
    reportOlder(step, { ...feature, was_gated: isBinding(feature) }, failure);
  }

  const breaks: Break[] = [];
  for (const [{ id }, { report, cause }] of [...failing].slice(0, MOST_TRACED)) {
    // A staged feature may have passed its gate by luck, so its own commit is a suspect too.
    let [good, bad] = [Math.max(0, ownCommit(id) - 1), last];
    while (bad - good > 1) {
      const middle = Math.floor((good + bad) / 2);
      if (await tests.lastingFailureOf(id, commitAt(middle))) bad = middle;
      else good = middle;
    }
    const lead =
      bad === ownCommit(id)
        ? "The feature's e2e test passed once, and now fails on the same files."
        : `The change breaks feature ${id}, which passed before.`;
    breaks.push({
      id,
      commit: commitAt(bad).commit,
      reason: `${lead}\n${report}`,
      cause: `${lead}\n${cause}`,
    });
  }
  return breaks;
}

function reportOlder(step: Step, { id, was_gated }: Marked, { cause }: E2eFailure): void {
  const text = `Feature ${id} is marked as passing, but its e2e test fails, and did before Sixphase's change too.`;
  if (was_gated)
    throw new WorkspaceError(
      `${text} Mend the test or the machine, take the mark away, or set "known_failures: accept" in sixphase.yaml.\n${cause}`,
    );
  step.emit({ type: "notice", text });
}
