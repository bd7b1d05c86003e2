import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Client } from "../../api/client.js";
import type { RunRecord } from "../../runs/record.js";
import { matchesSearch } from "../../runs/record-facts.js";
import { Listing, loadPages, usePages } from "../parts/listing.js";
import { setQuery } from "../state/address.js";
import { useLoaded } from "../state/polling.js";
import { useCan, useSession } from "../state/session.js";
import { CostByPerson } from "./people.js";
import { RunRow } from "./run-row.js";
import { fullPage, PAGE_SIZE, SearchBox, useSettled } from "./search.js";
import { StartRun } from "./start-run.js";
import { Today } from "./today.js";

const UNFINISHED: readonly RunRecord["status"][] = ["waiting", "running", "queued"];
const STATUSES: readonly RunRecord["status"][] = [...UNFINISHED, "completed", "failed", "cancelled"];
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
  const words = query.get("search") ?? "";
  const search = useSettled(words).trim();
  const { value: options } = useLoaded(() => client.startOptions(), [client]);
  const filter = { status: status && [status], workflow, requested_by: person, search };
  const asked = JSON.stringify(filter);
  const paged = usePages(
    async (cursor) => ({ ...(await fullPage(client, cursor, filter)), asked }),
    [client, asked, unfinished.map(({ id }) => id).join()],
    search ? undefined : POLL_MS,
  );
  useEffect(paged.reset, [asked]);
  // Until the service has answered this filter, an empty list says nothing.
  const isAnswered = paged.pages?.[0]?.asked === asked;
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
      matchesSearch(run, search),
  );
  // The service filters the list, so whoever was seen before a person was chosen has to be remembered.
  const [people] = useState(() => new Set([caller.name]));
  for (const name of [person, ...all.map(({ requested_by }) => requested_by)]) if (name) people.add(name);
  // A program's workflows have runs here, though the service cannot start them.
  const workflows = [
    ...(options?.workflows ?? []).map(({ name }) => name),
    ...all.map((run) => run.workflow),
  ].concat(workflow ?? []);
  const ifNoMatch = paged.showOlder ? "None of the newest runs matches." : "No run matches.";

  return (
    <>
      <div class="row">
        <h1 class="grow">Runs</h1>
        <StartRun options={options} recentRepos={all.flatMap(({ repo }) => repo || [])} />
      </div>
      <Today unfinished={unfinished} />
      <search class="row">
        <SearchBox words={words} />
        <Filter name="status" value={status} choices={STATUSES} />
        <Filter name="workflow" value={workflow} choices={[...new Set(workflows)]} />
        <Filter name="person" value={person} choices={[...people].sort()} />
      </search>
      <Listing
        paged={isAnswered ? paged : { ...paged, pages: undefined, showOlder: undefined }}
        noun="runs"
        isEmpty={shown.length === 0}
        ifEmpty={status || workflow || person || search ? ifNoMatch : ifNone}
      >
        {GROUPS.map((title) => (
          <Group key={title} title={title} runs={shown.filter((run) => groupOf(run) === title)} />
        ))}
      </Listing>
      <CostByPerson runs={shown} />
    </>
  );
}

interface FilterProps {
  name: string;
  value: string | undefined;
  choices: readonly string[];
}

function Filter({ name, value = "", choices }: FilterProps): JSX.Element {
  return (
    <select
      aria-label={`Filter by ${name}`}
      value={value}
      onChange={({ currentTarget }) => setQuery(name, currentTarget.value)}
    >
      <option value="">Any {name}</option>
      {choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

const GROUPS = ["Waiting for a person", "Delayed", "In progress", "Finished"] as const;

function groupOf({ status, stop_reason, delay }: RunRecord): (typeof GROUPS)[number] {
  if (stop_reason) return "Finished";
  if (status === "waiting") return "Waiting for a person";
  return delay ? "Delayed" : "In progress";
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

/** However many there are. */
export async function loadUnfinished(client: Client): Promise<RunRecord[]> {
  const pages = await loadPages((cursor) => client.list(PAGE_SIZE, cursor, { status: UNFINISHED }));
  return pages.flatMap(({ runs }) => runs);
}
