import type { JSX } from "preact";
import type { RunRecord } from "../../runs/record.js";
import { answerBesideOutput, askedOf, isBranchless } from "../../runs/record-facts.js";
import { describeBranch, describeVerification } from "../../runs/verdict.js";
import { firstLine } from "../../text.js";
import { LongText, OutsideLink } from "../parts/text.js";
import { runLink } from "../state/address.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";
import { adviceOn, isMergeable } from "./advice.js";
import type { BranchHistory } from "./family.js";
import { Files } from "./files.js";
import { Asked, hasMoreThanTitle } from "./heading.js";
import { OutputView } from "./output.js";
import { ProofView } from "./proof.js";

const LINES_OF_ANSWER = 30;

/** The facts that decide whether to trust a finished run. */
export function Outcome({ run, earlier, later }: { run: RunRecord } & BranchHistory): JSX.Element {
  const { client } = useSession();
  const { value, error } = useLoaded(
    async () => (isMergeable(run) ? client.branchState(run.id) : null),
    [client, run.id],
  );
  const advice = adviceOn(run, { state: error === undefined ? value : "unknown", later });
  const answer = answerBesideOutput(run);
  const facts: [string, JSX.Element | string | false | null][] = [
    ["Asked", hasMoreThanTitle(run) && <Asked key="asked" run={run} />],
    [
      "Asked before",
      earlier.length > 0 && (
        <LongText
          key="before"
          kind="prose"
          text={earlier.map((one) => firstLine(askedOf(one), 200)).join("\n")}
          lines={4}
        />
      ),
    ],
    ["Error", run.error && <LongText key="error" kind="prose" text={run.error} lines={LINES_OF_ANSWER} />],
    [
      "Answer",
      answer && <LongText key="answer" kind="markdown" offersSource text={answer} lines={LINES_OF_ANSWER} />,
    ],
    ["Output", run.output && <OutputView key="output" output={run.output} />],
    ["Proof", run.proof && <ProofView key="proof" proof={run.proof} />],
    ["Verified", describeVerification(run)],
    ["Files", isBranchless(run) && run.changed_files.length > 0 && <Files key="files" id={run.id} />],
    [
      "Branch",
      run.branch && (
        <code key="branch">
          {describeBranch(run)}
          {run.commit && !run.revision && `, at ${run.commit.slice(0, 10)}`}
        </code>
      ),
    ],
    ["Pull request", run.pull_request && <OutsideLink key="pull" url={run.pull_request} />],
    [
      "Reasoning",
      run.reasoning_summary && (
        <LongText key="summary" kind="markdown" text={run.reasoning_summary} lines={3} />
      ),
    ],
  ];
  return (
    <section class="card outcome" aria-label="Outcome">
      {advice && (
        <div class={`advice ${advice.tone}`}>
          <h2>{advice.headline}</h2>
          <p>
            {advice.because} {later && <a href={runLink(later.id)}>Open the latest revision.</a>}
          </p>
        </div>
      )}
      <dl class="facts">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
    </section>
  );
}
