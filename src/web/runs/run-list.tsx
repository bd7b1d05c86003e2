import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../api/client.js";
import type { RunRecord } from "../../runs/record.js";
import { firstLine } from "../../text.js";
import { StatusBadge, VerdictBadge } from "../parts/badge.js";
import { DelayNote } from "../parts/delay.js";
import { counted, repoName } from "../parts/format.js";
import { Listing, loadPages, Row, usePages } from "../parts/listing.js";
import { gistOf } from "../run/tool-input.js";
import { go, runLink } from "../state/address.js";
import { useLoaded } from "../state/polling.js";
import { useCan, useSession } from "../state/session.js";
import { CostByPerson } from "./people.js";
import { StartRun } from "./start-run.js";

const UNFINISHED: readonly RunRecord["status"][] = ["waiting", "running", "queued"];
const STATUSES: readonly RunRecord["status"][] = [...UNFINISHED, "completed", "failed", "cancelled"];
const PAGE_SIZE = 50;
/** The list is also read again whenever a run starts or ends. */
const POLL_MS = 30_000;

interface Props {
  query: URLSearchParams;
  unfinished: readonly RunRecord[];
}

export function RunList({ query, unfinished }: Props): JSX.Element {
  const { client, caller } = useSession();
  const ifNone = useCan("run") ? "No runs yet. Start one with New run." : "No runs yet.";
  const status = STATUSES.find((known) => known === query.get("status"));
  const workflow = query.get("workflow") ?? undefined;
  const person = query.get("person") ?? undefined;
  const [search, setSearch] = useState("");
  const { value: options } = useLoaded(() => client.startOptions(), [client]);
  const paged = usePages(
    (cursor) =>
      client.list(PAGE_SIZE, cursor, { status: status && [status], workflow, requested_by: person }),
    [client, status, workflow, person, unfinished.map(({ id }) => id).join()],
    POLL_MS,
  );
  const { pages = [] } = paged;

  // An old run may still be waiting, far beyond the first page. Of two copies, a finished one is the newer.
  const listed = pages.flatMap(({ runs }) => runs);
  const copies = [...listed, ...unfinished, ...listed.filter(({ stop_reason }) => stop_reason)];
  const all = [...new Map(copies.map((run) => [run.id, run])).values()].sort((a, b) =>
    a.id < b.id ? -1 : 1,
  );
  const shown = all.filter(
    (run) =>
      (!status || run.status === status) &&
      (!workflow || run.workflow === workflow) &&
      (!person || run.requested_by === person) &&
      `${run.task} ${run.repo} ${run.id}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  // The service filters the list, so whoever was seen before a person was chosen has to be remembered.
  const [people] = useState(() => new Set([caller.name]));
  for (const name of [person, ...all.map(({ requested_by }) => requested_by)]) if (name) people.add(name);
  // A program's workflows have runs here, though the service cannot start them.
  const workflows = [
    ...(options?.workflows ?? []).map(({ name }) => name),
    ...all.map((run) => run.workflow),
  ].concat(workflow ?? []);
  const filterBy = (name: string, value: string): void => {
    const next = new URLSearchParams(query);
    if (value) next.set(name, value);
    else next.delete(name);
    paged.reset();
    go(`#/runs?${next}`);
  };

  return (
    <>
      <div class="row">
        <h1 class="grow">Runs</h1>
        <StartRun options={options} recentRepos={all.flatMap(({ repo }) => repo || [])} />
      </div>
      <search class="row">
        <input
          class="grow"
          type="search"
          aria-label="Search the listed runs"
          placeholder="Search by task, repository or id"
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
        <Filter name="status" value={status} choices={STATUSES} onChange={filterBy} />
        <Filter name="workflow" value={workflow} choices={[...new Set(workflows)]} onChange={filterBy} />
        <Filter name="person" value={person} choices={[...people].sort()} onChange={filterBy} />
      </search>
      <CostByPerson runs={shown} />
      <Listing
        paged={paged}
        noun="runs"
        isEmpty={shown.length === 0}
        ifEmpty={status || workflow || person || search ? "No listed run matches." : ifNone}
      >
        <Group title="Waiting for a person" runs={shown.filter((run) => run.status === "waiting")} />
        <Group
          title="In progress"
          runs={shown.filter((run) => !run.stop_reason && run.status !== "waiting")}
        />
        <Group title="Finished" runs={shown.filter((run) => run.stop_reason)} />
      </Listing>
    </>
  );
}

interface FilterProps {
  name: string;
  value: string | undefined;
  choices: readonly string[];
  onChange(name: string, value: string): void;
}

function Filter({ name, value = "", choices, onChange }: FilterProps): JSX.Element {
  return (
    <select
      aria-label={`Filter by ${name}`}
      value={value}
      onChange={({ currentTarget }) => onChange(name, currentTarget.value)}
    >
      <option value="">Any {name}</option>
      {choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

function Group({ title, runs }: { title: string; runs: readonly RunRecord[] }): JSX.Element | null {
  if (runs.length === 0) return null;
  return (
    <section class="stack tight" aria-label={title}>
      <h2 class="overline">
        {title} · {runs.length}
      </h2>
      <ul class="card listing">
        {runs.map((run) => (
          <RunRow key={run.id} run={run} />
        ))}
      </ul>
    </section>
  );
}

function RunRow({ run }: { run: RunRecord }): JSX.Element {
  const [pending] = run.pending_approvals;
  const progress = run.phase
    ? `iteration ${run.iterations}, ${run.phase}`
    : counted(run.iterations, "iteration");
  const by = run.requested_by && `by ${run.requested_by}`;
  const details = [
    repoName(run.repo) || "no repository",
    by,
    run.revision && "revision",
    run.turn && "later turn",
    run.workflow,
    run.thinking_level,
    progress,
  ];
  return (
    <Row
      record={run}
      href={runLink(run.id)}
      title={firstLine(run.task, 200)}
      details={details.filter(Boolean).join(" · ")}
      badges={
        <>
          <StatusBadge status={run.status} />
          <VerdictBadge run={run} />
        </>
      }
    >
      {run.delay && (
        <p class="small asks">
          <DelayNote delay={run.delay} />
        </p>
      )}
      {pending && (
        <p class="small asks">
          {pending.tool === "ask_user" ? "Asks" : `Approve ${pending.tool}`}: {gistOf(pending.input)}
        </p>
      )}
    </Row>
  );
}

/** However many there are. */
export async function loadUnfinished(client: Client): Promise<RunRecord[]> {
  const pages = await loadPages((cursor) => client.list(PAGE_SIZE, cursor, { status: UNFINISHED }));
  return pages.flatMap(({ runs }) => runs);
}
