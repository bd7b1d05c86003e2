import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { RunRecord } from "../runs/record.js";
import { EvaluationList } from "./evaluations/evaluation-list.js";
import { EvaluationView } from "./evaluations/evaluation-view.js";
import { BatchList } from "./features/batch-list.js";
import { Board } from "./features/board.js";
import { Failure, Notice } from "./parts/notice.js";
import { RunView } from "./run/run-view.js";
import { loadUnfinished, RunList } from "./runs/run-list.js";
import { type Address, useAddress } from "./state/address.js";
import { keepFocusWithin } from "./state/focus.js";
import { useLoaded } from "./state/polling.js";
import { useSession } from "./state/session.js";
import { TitleContext } from "./state/title.js";
import { ThemePicker } from "./theme.js";

interface Overview {
  unfinished: RunRecord[];
  isOnline: boolean;
}

interface Section {
  label: string;
  view(address: Address, overview: Overview): JSX.Element;
}

/** A new part of the page is one entry here. */
const SECTIONS = new Map<string, Section>([
  [
    "runs",
    {
      label: "Runs",
      view: ({ id, query }, { unfinished, isOnline }) =>
        id ? (
          <RunView key={id} id={id} unfinished={unfinished} isOnline={isOnline} />
        ) : (
          <RunList query={query} unfinished={unfinished} />
        ),
    },
  ],
  ["features", { label: "Features", view: ({ id }) => (id ? <Board key={id} id={id} /> : <BatchList />) }],
  [
    "evaluations",
    {
      label: "Evaluations",
      view: ({ id }) => (id ? <EvaluationView key={id} id={id} /> : <EvaluationList />),
    },
  ],
]);

const POLL_MS = 3000;

export function Shell(): JSX.Element {
  const { client, caller, signOut } = useSession();
  const address = useAddress();
  const main = useRef<HTMLElement>(null);
  const { value, error } = useLoaded(
    () => loadUnfinished(client),
    [client, address.section, address.id],
    POLL_MS,
  );
  const unfinished = value ?? [];
  const waiting = unfinished.filter(({ status }) => status === "waiting").length;
  const section = SECTIONS.get(address.section);

  const [title, setTitle] = useState<string>();

  useEffect(() => {
    const place = [title, section?.label, "Sixphase"].filter(Boolean).join(" · ");
    document.title = waiting > 0 ? `(${waiting}) ${place}` : place;
  }, [waiting, section, title]);
  useEffect(() => (main.current ? keepFocusWithin(main.current) : undefined), []);
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [address.section, address.id]);

  return (
    <>
      <header class="top">
        <a class="brand" href="#/runs" aria-label="Sixphase">
          <img src="icon.svg" alt="" width="22" height="22" /> <span>Sixphase</span>
        </a>
        <nav aria-label="Sections">
          {[...SECTIONS].map(([name, { label }]) => (
            <a key={name} href={`#/${name}`} aria-current={name === address.section ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <span role="status" class="grow">
          {waiting > 0 && (
            <a class="badge warn" href="#/runs?status=waiting">
              {waiting} waiting
            </a>
          )}
        </span>
        <span class="caller clipped muted small" title={`${caller.name} may ${caller.can.join(", ")}`}>
          Signed in as <strong>{caller.name}</strong>
        </span>
        <ThemePicker />
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1} class="stack">
        {error !== undefined && (
          <Failure error={error} lead="Reconnecting. What you see may be out of date." />
        )}
        <TitleContext.Provider value={setTitle}>
          {section?.view(address, { unfinished, isOnline: error === undefined }) ?? (
            <Notice tone="warn">There is nothing at this address.</Notice>
          )}
        </TitleContext.Provider>
      </main>
    </>
  );
}
