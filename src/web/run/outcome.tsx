import type { JSX } from "preact";
import type { RunRecord } from "../../runs/record.js";
import { answerBesideOutput, isBranchless } from "../../runs/record-facts.js";
import { describeBranch, describeVerification } from "../../runs/verdict.js";
import { Notice } from "../parts/notice.js";
import { LongText, OutsideLink } from "../parts/text.js";
import { Files } from "./files.js";
import { OutputView } from "./output.js";
import { ProofView } from "./proof.js";

/** The facts that decide whether to trust a finished run. */
export function Outcome({ run }: { run: RunRecord }): JSX.Element {
  const { tests_changed, check_definitions_changed, dependencies_changed } = run.flags;
  const warnings = [
    tests_changed.length > 0 && `The agent changed tests: ${tests_changed.join(", ")}`,
    check_definitions_changed.length > 0 &&
      `The agent changed how checks run: ${check_definitions_changed.join(", ")}`,
    dependencies_changed.length > 0 && `The agent changed dependencies: ${dependencies_changed.join(", ")}`,
    ...run.unread_messages.map((text) => `The agent never read this message: ${text}`),
  ].filter(Boolean);
  const answer = answerBesideOutput(run);
  const facts: [string, JSX.Element | string | false | null][] = [
    ["Answer", answer && <LongText key="answer" kind="prose" text={answer} />],
    ["Output", run.output && <OutputView key="output" output={run.output} />],
    ["Verified", describeVerification(run)],
    ["Proof", run.proof && <ProofView key="proof" proof={run.proof} />],
    ["Files", isBranchless(run) && run.changed_files.length > 0 && <Files key="files" id={run.id} />],
    ["Branch", run.branch && <code key="branch">{describeBranch(run)}</code>],
    ["Pull request", run.pull_request && <OutsideLink key="pull" url={run.pull_request} />],
    [
      "Reasoning",
      run.reasoning_summary && <LongText key="summary" kind="prose" text={run.reasoning_summary} />,
    ],
  ];
  return (
    <section class="card stack" aria-label="Outcome">
      {run.error && <Notice tone="bad">{run.error}</Notice>}
      {warnings.map((text) => (
        <Notice key={text} tone="warn">
          {text}
        </Notice>
      ))}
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
