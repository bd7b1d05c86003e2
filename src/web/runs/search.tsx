import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Client } from "../../api/client.js";
import type { RunPage } from "../../runs/record.js";
import type { RunFilter } from "../../runs/store.js";
import { setQuery } from "../state/address.js";

export const PAGE_SIZE = 50;
const PAUSE_MS = 250;
const MOST_REQUESTS = 10;

/** The words are in the address at once, so that Back finds them. */
export function SearchBox({ words }: { words: string }): JSX.Element {
  return (
    <input
      class="grow"
      type="search"
      maxLength={400}
      aria-label="Search the runs"
      placeholder="Search tasks, answers, files, repositories and ids"
      value={words}
      onInput={({ currentTarget }) => setQuery("search", currentTarget.value)}
    />
  );
}

/** `text`, once the typing has paused. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** The service reads only so many runs for one request, so a filter that matches few takes several to fill a page. */
export async function fullPage(
  client: Client,
  cursor: string | undefined,
  filter: RunFilter,
): Promise<RunPage> {
  let page = await client.list(PAGE_SIZE, cursor, filter);
  for (let requests = 1; page.next && page.runs.length < PAGE_SIZE && requests < MOST_REQUESTS; requests++) {
    const { runs, next, unreadable = [] } = await client.list(PAGE_SIZE, page.next, filter);
    page = { runs: [...page.runs, ...runs], next, unreadable: [...(page.unreadable ?? []), ...unreadable] };
  }
  return page;
}
