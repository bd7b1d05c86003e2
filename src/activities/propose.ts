// What a run's pull request says.

import type { Ending } from "../loop/protocol.js";
import { reviewFlags } from "../proof/review-flags.js";
import type { Outcome } from "../runs/events.js";
import { describeFailures, describeProof, meets } from "../runs/proof.js";
import type { Run } from "../runs/run.js";
import { asText } from "../workspace/forges/markdown.js";
import { type Proposal, proposeChange } from "../workspace/forges/propose.js";
import { closingSentences } from "./commit-message.js";
import type { Step } from "./step.js";

interface Work {
  head: string;
  ending: Ending;
  subject: string;
  summary: string;
  flags: Outcome["flags"];
}

/** Opens the pull request for a run's branch, or brings it up to date. Where a clone's origin was asked for, falling short of it is a failure. */
export async function propose(step: Step, work: Work): Promise<{ url?: string; failure?: string }> {
  const { run, services, call } = step;
  const { onto, issue } = run.plan;
  const proposal: Proposal = {
    head: work.head,
    title: work.subject,
    lead: closingSentences(run).join("\n"),
    body: describe(run, { ...work, flags: (await flagsOfBranch(step)) ?? work.flags }),
    // A revision whose proof is not of the whole branch leaves what is said of the rest.
    section: onto && !onto.graded_from ? "revision" : "work",
    draft: work.ending.stop_reason !== "answered" || fallsShort(run),
    issue,
    id: onto?.pull_request?.id,
  };
  const { url, notice } = await proposeChange(run.spec.source, proposal, services.tokens, call.attempt);
  if (run.spec.source.upstream) return { url, failure: notice };
  if (notice) step.emit({ type: "notice", text: notice });
  return { url };
}

/** What a reviewer was warned of is still on the branch after a revision. */
async function flagsOfBranch(step: Step): Promise<Outcome["flags"] | undefined> {
  const { plan, progress } = step.run;
  const from = plan.gradedFrom;
  if (!from) return undefined;
  const history = await step.history();
  await history.fetch(from.commit);
  const [before, after] = [from.tree, progress.checkpoint.tree];
  return reviewFlags(history, await history.changes(before, after), {
    profile: progress.profile,
    before,
    after,
  });
}

function fallsShort({ spec, progress }: Run): boolean {
  const { verified } = progress;
  const proof = progress.verification?.proof ?? null;
  return spec.proof?.require ? !meets(spec.proof.require, { verified, proof }) : proof?.grade === "weakened";
}

function describe({ id, plan: { onto }, progress }: Run, { ending, summary, flags }: Work): string {
  const section = (heading: string, text?: string | null): string[] =>
    text ? [`### ${heading}`, asText(text)] : [];
  const cost = progress.cost === null ? "unknown" : `$${progress.cost.toFixed(2)}`;
  const proof = progress.verification?.proof;
  return [
    `**${progress.verified ? "Verified" : "Not verified"}.** Sixphase run ${id} ended as \`${ending.stop_reason}\`. ${onto ? "Cost of this revision" : "Cost"}: ${cost}.`,
    ...section("Failures", proof && describeFailures(proof.failures)),
    ...section("Proof", proof && describeProof(proof, 30)),
    ...section(
      proof ? "Checks" : progress.verified ? "Checks that passed" : "Checks that have not passed",
      progress.profile.checks.join("\n"),
    ),
    ...section(
      "Changed tests and check definitions",
      [...flags.tests_changed, ...flags.check_definitions_changed].join("\n"),
    ),
    ...section("Changed dependencies", flags.dependencies_changed?.join("\n")),
    ...section("Summary", onto ? onto.summary : summary),
    ...section(onto ? "Latest revision" : "Answer", progress.answer),
  ].join("\n\n");
}
