import { useEffect, useMemo, useState } from "preact/hooks";
import { ServiceError } from "../../api/client.js";
import type { Delta, RunEvent } from "../../runs/events.js";
import type { RunRecord } from "../../runs/record.js";
import { type Loaded, useIsVisible, useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";
import { Timeline } from "./timeline.js";
import { isUnreadable } from "./unopened.js";

const REDRAW_MS = 80;
const RETRY_MS = 1000;
/** The record is read again when one of these arrives. The others do not change what the page takes from it. */
const RECORD_CHANGES = new Set<(RunEvent | Delta)["type"]>([
  "approval",
  "message",
  "finished",
  "notice",
  "retry",
  "stalled",
  "resumed",
  "model_call",
  "delegation_ended",
  "phase",
]);
const RECORD_MS = 500;

/** A stream that is down for less than this is not worth a warning. */
const PATIENCE_MS = 4000;

export interface LiveRun {
  record: Loaded<RunRecord>;
  timeline: Timeline;
  /** The service answers, but the run's events do not arrive. */
  isStalled: boolean;
  refresh(): void;
}

/** `unfinished` is polled for the whole page, so it tells of changes that no event does, or that the stream has missed. */
export function useLiveRun(id: string, isOnline: boolean, unfinished: readonly RunRecord[]): LiveRun {
  const { client } = useSession();
  const timeline = useMemo(() => new Timeline(), [id]);
  const [, setDrawn] = useState(0);
  const [changes, setChanges] = useState(0);
  const [isBroken, setBroken] = useState(false);
  const refresh = (): void => setChanges((count) => count + 1);
  const polled = JSON.stringify(unfinished.find((run) => run.id === id));
  const record = useCurrent(() => client.get(id), `${changes} ${polled}`);
  const isInTrouble = isOnline && (isBroken || isBehind(timeline, record.value));
  // A browser gives a host six connections for all its tabs, so a hidden tab gives its stream back.
  const isVisible = useIsVisible();
  const isStalled = useLasts(isVisible && isInTrouble, timeline.last?.seq);

  useEffect(() => {
    if (!isVisible || timeline.last?.type === "finished") return;
    const leaving = new AbortController();
    const { signal } = leaving;
    const redraw = throttled(() => setDrawn((count) => count + 1), REDRAW_MS);
    const reread = throttled(refresh, RECORD_MS);
    const onConnection = (failure?: unknown): void => setBroken(failure !== undefined);

    const follow = async (): Promise<void> => {
      try {
        for await (const event of client.events(id, { after: timeline.last?.seq, signal, onConnection })) {
          if (signal.aborted) return;
          timeline.apply(event);
          redraw();
          if (RECORD_CHANGES.has(event.type)) reread();
        }
      } catch (error) {
        const isGone = error instanceof ServiceError && error.status === 404;
        if (isUnreadable(error)) reread();
        if (!signal.aborted && !isGone) setTimeout(follow, RETRY_MS);
      }
    };
    timeline.streamed = "";
    void follow();
    return () => leaving.abort();
    // A dead connection can stay silent, so the stream also starts afresh when the service comes back, or it stalls.
  }, [client, timeline, isVisible, isOnline, isStalled]);

  return { record, timeline, isStalled, refresh };
}

function isBehind({ last, approvals }: Timeline, run: RunRecord | undefined): boolean {
  if (!run || last?.type === "finished") return false;
  const lacksQuestion = run.pending_approvals.some(({ id }) => !approvals.has(id));
  return run.stop_reason !== null || run.iterations > (last?.iteration ?? 0) || lacksQuestion;
}

/** Whether `condition` has held for a while, with no `progress`. */
function useLasts(condition: boolean, progress: unknown): boolean {
  const [hasLasted, setLasted] = useState(false);
  useEffect(() => {
    setLasted(false);
    const timer = condition ? setTimeout(() => setLasted(true), PATIENCE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [condition, progress]);
  return condition && hasLasted;
}

/** Loads again after `version` changes, but lets a load finish first, so a slow service is not starved by a busy run. */
function useCurrent<T>(load: () => Promise<T>, version: string): Loaded<T> {
  const [asked, setAsked] = useState(version);
  const { value, error } = useLoaded(async () => ({ asked, result: await load() }), [asked]);
  useEffect(() => {
    if (value?.asked === asked) setAsked(version);
  }, [value, asked, version]);
  return { value: value?.result, error };
}

function throttled(work: () => void, ms: number): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      work();
    }, ms);
  };
}
