import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Phase } from "../../loop/protocol.js";
import type { RunRecord } from "../../runs/record.js";
import { Badge } from "../parts/badge.js";
import { dollars, duration } from "../parts/format.js";
import { Loading } from "../parts/notice.js";
import { viewOf } from "./event-view.js";
import { headlineOf, marksOf } from "./gist.js";
import { type Iteration, PHASES, type Timeline } from "./timeline.js";

/** Only this many are in the document at a time. */
const WINDOW = 25;
const OPEN_AT_FIRST = 3;

interface ListProps {
  run: RunRecord;
  timeline: Timeline;
  /** Absent if the run cannot be forked. */
  onFork?(iteration: number): void;
}

/** Newest first, so that what is happening now is beside the controls that steer it. */
export function Iterations({ run, timeline, onFork }: ListProps): JSX.Element {
  /** The iteration that the user has put at the top. Without one, the window follows the run. */
  const [pinned, setPinned] = useState<number>();
  const { iterations } = timeline;
  const newest = Math.max(iterations.at(-1)?.number ?? 0, 0);
  const top = Math.min(pinned ?? newest, newest);
  const shown = iterations
    .filter(({ number }) => number <= top && number > top - WINDOW)
    .filter(isWorthShowing)
    .reverse();
  const moveTo = (number: number): void => setPinned(number >= newest ? undefined : Math.max(1, number));
  const isLive = !run.stop_reason && timeline.last?.type !== "finished";
  // The outcome above already says how a completed run ended.
  const hasNews = pinned !== undefined || run.status !== "completed";
  const startsOpen = ({ number, isInherited }: Iteration): boolean =>
    hasNews && !isInherited && number > Math.max(top, pinned ?? run.iterations) - OPEN_AT_FIRST;

  if (run.stop_reason && timeline.last?.type !== "finished" && shown.length === 0) return <Loading />;
  if (shown.length === 0) return <p class="empty card">{isLive ? "Getting ready…" : "No iterations."}</p>;
  return (
    <>
      {newest >= WINDOW && (
        <nav class="row small" aria-label="Iterations">
          <span class="grow muted">
            Iterations {top} to {Math.max(1, top - WINDOW + 1)} of {newest}
          </span>
          <input
            class="narrow"
            type="number"
            min={1}
            max={newest}
            aria-label="Go to iteration"
            placeholder="Go to"
            onChange={({ currentTarget }) => moveTo(Math.floor(currentTarget.valueAsNumber) || newest)}
          />
          <button type="button" aria-disabled={top === newest} onClick={() => moveTo(top + WINDOW)}>
            Newer
          </button>
          <button
            type="button"
            aria-disabled={top < WINDOW}
            onClick={() => top >= WINDOW && moveTo(top - WINDOW)}
          >
            Older
          </button>
        </nav>
      )}
      <ol class="stack tight">
        {shown.map((iteration) => (
          <IterationView
            key={iteration.stretches[0]?.events[0]?.seq}
            onFork={onFork}
            run={run}
            iteration={iteration}
            startsOpen={startsOpen(iteration)}
            streamed={isLive && iteration === iterations.at(-1) ? timeline.streamed : undefined}
          />
        ))}
      </ol>
    </>
  );
}

interface Props extends Omit<ListProps, "timeline"> {
  iteration: Iteration;
  startsOpen: boolean;
  /** Defined only for the iteration that is under way. */
  streamed: string | undefined;
}

function IterationView({ run, iteration, startsOpen, streamed, onFork }: Props): JSX.Element {
  const [isOpen, setOpen] = useState(startsOpen);
  const { number, stretches, isInherited, isHandover, ms, usd } = iteration;
  const current = streamed === undefined ? undefined : stretches.at(-1)?.phase;
  const stateOf = (phase: string): string => {
    if (phase === current) return "now";
    return stretches.some((stretch) => stretch.phase === phase) ? "done" : "";
  };
  return (
    <li class="card iteration">
      <button type="button" class="disclosure" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <strong class="number">
          {number === 0 ? "Start" : isHandover ? "Follow-up" : `Iteration ${number}`}
        </strong>
        <span class="steps" aria-hidden="true">
          {Object.entries(PHASES).map(([phase, label]) => (
            <i key={phase} class={`${phase} ${stateOf(phase)}`} title={label} />
          ))}
        </span>
        <span class="grow clipped muted">{headlineOf(iteration)}</span>
        {marksOf(iteration).map(({ label, tone }) => (
          <Badge key={label} tone={tone}>
            {label}
          </Badge>
        ))}
        {isInherited ? (
          <Badge tone="neutral">{run.turn ? "earlier turn" : "inherited"}</Badge>
        ) : (
          <span class="figure muted small">
            {duration(ms)} · {dollars(usd)}
          </span>
        )}
      </button>
      {isOpen && <Phases run={run} iteration={iteration} streamed={streamed} />}
      {isOpen && number > 0 && !isHandover && !current && onFork && (
        <div class="foot">
          <button type="button" class="link" onClick={() => onFork(number)}>
            Fork from here
          </button>
        </div>
      )}
    </li>
  );
}

function Phases({ run, iteration: { stretches }, streamed }: Omit<Props, "startsOpen">): JSX.Element {
  const siblings = stretches.flatMap(({ events }) => events);
  return (
    <dl class="phases">
      {stretches.map((stretch) => {
        const isNow = streamed !== undefined && stretch === stretches.at(-1);
        const views = stretch.events.flatMap((event) => {
          const view = viewOf(event, siblings, run.turn !== null);
          return view ? <div key={event.seq}>{view}</div> : [];
        });
        return (
          <div key={stretch.events[0]?.seq} class={stretch.phase}>
            <dt>{PHASES[stretch.phase]}</dt>
            <dd>
              {views}
              {isNow && (streamed || views.length === 0) && <p class="prose streaming">{streamed}</p>}
              {!isNow && views.length === 0 && (
                <p class="muted">{UNEVENTFUL[stretch.phase] ?? "Nothing to show."}</p>
              )}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

const UNEVENTFUL: Partial<Record<Phase, string>> = {
  precheck: "No new messages, and no compaction.",
  post: "Nothing to report.",
};

/** What comes before the loop is often only bookkeeping. */
function isWorthShowing({ number, stretches }: Iteration): boolean {
  return number > 0 || stretches.some(({ events }) => events.some((event) => viewOf(event, events)));
}
