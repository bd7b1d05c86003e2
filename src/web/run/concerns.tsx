import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Proof } from "../../runs/proof.js";
import type { RunRecord } from "../../runs/record.js";
import { describeFallback } from "../../runs/verdict.js";
import { visible } from "../../text.js";
import { showsWholeBranch } from "../diff/changes.js";
import { counted } from "../parts/format.js";
import { LongText } from "../parts/text.js";
import type { Timeline } from "./timeline.js";

const FILES_AT_FIRST = 8;

const DOUBTFUL_TESTS = [
  ["weakened", "skipped, loosened or no longer run"],
  ["still_failing", "failing before the change and after it"],
  ["changed", "changed to expect other behaviour"],
  ["removed", "removed"],
  ["flaky", "flaky"],
] as const satisfies [keyof Proof, string][];

const FLAGGED_FILES = [
  ["check_definitions_changed", "The agent changed how checks run:"],
  ["tests_changed", "The agent changed tests:"],
  ["dependencies_changed", "The agent changed dependencies:"],
] as const satisfies [keyof RunRecord["flags"], string][];

interface Props {
  run: RunRecord;
  /** The runs whose changes its branch already had. */
  earlier: readonly RunRecord[];
  timeline: Timeline;
  onShowFile(path: string): void;
}

interface Concern {
  text: string;
  more?: ComponentChildren;
}

/** What no check can settle for a reviewer. */
export function Concerns(props: Props): JSX.Element | null {
  const { proof, unread_messages, notices, fallbacks } = props.run;
  const concerns: Concern[] = [
    ...(proof ? aboutTests(proof) : []),
    ...aboutFiles(props),
    ...aboutRefusals(props.timeline),
    ...unread_messages.map((text) => ({ text: `The agent never read this message: ${text}` })),
    ...[...notices, ...fallbacks.map(describeFallback)].map((text) => ({ text })),
  ];
  if (concerns.length === 0) return null;
  return (
    <section class="card stack tight concerns" aria-label="Needs your eye">
      <h2>Needs your eye</h2>
      <ul class="bullets">
        {concerns.map(({ text, more }) => (
          <li key={text}>
            <span class="prose">{text}</span> {more}
          </li>
        ))}
      </ul>
    </section>
  );
}

function aboutTests(proof: Proof): Concern[] {
  return DOUBTFUL_TESTS.filter(([list]) => proof[list].length > 0).map(([list, what]) => ({
    text: `The proof names ${counted(proof[list].length, "test")} as ${what}.`,
  }));
}

function aboutFiles({ run, earlier, onShowFile }: Props): Concern[] {
  const onBranch = showsWholeBranch(run) ? [...earlier, run] : [run];
  return FLAGGED_FILES.flatMap(([flag, text]) => {
    const paths = [...new Set(onBranch.flatMap(({ flags }) => flags[flag]))];
    return paths.length > 0 ? { text, more: <Paths paths={paths} onShowFile={onShowFile} /> } : [];
  });
}

function aboutRefusals({ denials }: Timeline): Concern[] {
  const reasons = new Set(denials.flatMap(({ tool, reason }) => (tool ? `${tool}: ${reason}` : [])));
  const text = "The agent was not allowed to do all that it tried, so something may be left undone.";
  return reasons.size > 0
    ? [{ text, more: <LongText kind="code" text={[...reasons].join("\n")} lines={3} /> }]
    : [];
}

function Paths({ paths, onShowFile }: { paths: string[] } & Pick<Props, "onShowFile">): JSX.Element {
  const [count, setCount] = useState(FILES_AT_FIRST);
  return (
    <>
      {paths.slice(0, count).map((path) => (
        <button key={path} type="button" class="link mono" onClick={() => onShowFile(path)}>
          {visible(path)}
        </button>
      ))}
      {paths.length > count && (
        <button type="button" class="link" onClick={() => setCount(paths.length)}>
          and {paths.length - count} more
        </button>
      )}
    </>
  );
}
