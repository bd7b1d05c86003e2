import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunRecord } from "../../runs/record.js";
import { askedOf, takesTurns } from "../../runs/record-facts.js";
import { firstLine } from "../../text.js";
import { Changes } from "../diff/changes.js";
import { useComments } from "../diff/comments.js";
import { counted } from "../parts/format.js";
import { Notice } from "../parts/notice.js";
import { Tabs } from "../parts/tabs.js";
import { useCan } from "../state/session.js";
import { useTitle } from "../state/title.js";
import { Cancel } from "./cancel.js";
import { Composer } from "./composer.js";
import { Concerns } from "./concerns.js";
import { Conversation } from "./conversation.js";
import { Decisions } from "./decisions.js";
import { FamilyView, historyOfBranch, useFamily } from "./family.js";
import { ForkDialog, followUpLabel, useCanFork } from "./fork.js";
import { Heading } from "./heading.js";
import { Iterations } from "./iterations.js";
import { type LiveRun, useLiveRun } from "./live-run.js";
import { Meters } from "./meters.js";
import { NextTurn } from "./next-turn.js";
import { Outcome } from "./outcome.js";
import { ReviseDialog } from "./revise.js";
import { UnderWay } from "./under-way.js";
import { isUnreadable, Unopened } from "./unopened.js";

const TABS = ["Iterations", "Diff"] as const;

interface Props {
  id: string;
  unfinished: readonly RunRecord[];
  isOnline: boolean;
}

export function RunView({ id, unfinished, isOnline }: Props): JSX.Element {
  const { record, ...live } = useLiveRun(id, isOnline, unfinished);
  const run = record.value;
  useTitle(run && firstLine(askedOf(run), 60));
  if (!run || isUnreadable(record.error)) return <Unopened id={id} noun="run" error={record.error} />;
  return <OpenRun run={run} unfinished={unfinished} {...live} />;
}

/** What is being read or typed belongs to this component, which stays while the run goes on and when it ends. */
function OpenRun({
  run,
  unfinished,
  timeline,
  isStalled,
  refresh,
}: Omit<LiveRun, "record"> & Pick<Props, "unfinished"> & { run: RunRecord }): JSX.Element {
  const family = useFamily(run, unfinished);
  const { earlier, later } = historyOfBranch(run, family.value);
  const comments = useComments(run.id);
  const [tab, setTab] = useState<(typeof TABS)[number]>("Iterations");
  const [forking, setForking] = useState<{ iteration?: number }>();
  const [revising, setRevising] = useState<object>();
  const [wanted, setWanted] = useState<{ path: string }>();
  const canFork = useCanFork(run);
  const hasEnded = run.stop_reason !== null;
  const showsDiff = hasEnded ? run.changed_files.length > 0 || run.commit !== null : tab === "Diff";
  const branch = useCan("run") && hasEnded && (run.branch ?? run.revision?.branch);
  const revise = (label: string): JSX.Element => (
    <button type="button" class="primary" onClick={() => setRevising({})}>
      {label}
    </button>
  );

  return (
    <>
      <Heading run={run}>
        {!hasEnded && <Cancel id={run.id} noun="run" />}
        {hasEnded && canFork && (
          <button
            type="button"
            class={branch || takesTurns(run) ? undefined : "primary"}
            onClick={() => setForking({})}
          >
            {followUpLabel(run)}
          </button>
        )}
        {branch && revise("Revise")}
      </Heading>
      <div class="run">
        <div class="stack">
          {isStalled && (
            <div role="alert">
              <Notice tone="warn">
                The run's events are not arriving, so the trace may be behind. Trying again.
              </Notice>
            </div>
          )}
          <Decisions run={run} timeline={timeline} onAnswer={refresh} />
          {!hasEnded && <UnderWay run={run} unfinished={unfinished} />}
          {run.turn && <Conversation run={run} of={run.turn.of} />}
          {hasEnded && <Outcome run={run} earlier={earlier} later={later} />}
          {hasEnded && (
            <Concerns
              run={run}
              earlier={earlier}
              timeline={timeline}
              onShowFile={(path) => setWanted({ path })}
            />
          )}
          {takesTurns(run) ? <NextTurn run={run} /> : !run.is_gate && <Composer run={run} onSent={refresh} />}
          {!hasEnded && (
            <div class="below">
              <Tabs names={TABS} chosen={tab} onChoose={setTab} />
            </div>
          )}
          {showsDiff && (
            <section class="stack tight below" aria-label="Diff">
              {hasEnded && <h2>Diff</h2>}
              <Changes
                run={run}
                tree={hasEnded ? undefined : timeline.tree}
                wanted={wanted}
                comments={branch ? comments : undefined}
              />
              {branch && comments.written.length > 0 && (
                <div class="card row review">
                  <span class="grow">{counted(comments.written.length, "comment")}, not yet sent</span>
                  {revise("Revise with comments")}
                </div>
              )}
            </section>
          )}
          <section class="stack tight below" aria-label="Trace" hidden={!hasEnded && showsDiff}>
            {hasEnded && <h2>Trace</h2>}
            <Iterations
              run={run}
              timeline={timeline}
              onFork={canFork ? (iteration) => setForking({ iteration }) : undefined}
            />
          </section>
        </div>
        <div class="stack">
          <FamilyView run={run} family={family} />
          <Meters run={run} timeline={timeline} />
        </div>
      </div>
      {forking && <ForkDialog key={forking.iteration ?? "end"} run={run} opening={forking} />}
      {branch && revising && (
        <ReviseDialog id={run.id} branch={branch} opening={revising} comments={comments} />
      )}
    </>
  );
}
