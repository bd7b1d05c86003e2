// What the lists of runs, feature batches and evaluations share.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { useLoaded } from "../state/polling.js";
import { dollars, moment } from "./format.js";
import { Failure, Loading } from "./notice.js";

type LoadPage<Page> = (cursor: string | undefined) => Promise<Page>;

export interface Paged<Page> {
  /** Undefined until the first has arrived. */
  pages?: Page[];
  error?: unknown;
  /** Absent if there is nothing older. */
  showOlder?(): void;
  reset(): void;
}

/** The first `count` pages. */
export async function loadPages<Page extends { next?: string }>(
  load: LoadPage<Page>,
  count = Number.POSITIVE_INFINITY,
): Promise<Page[]> {
  const pages = [await load(undefined)];
  for (let next = pages[0]?.next; next && pages.length < count; next = pages.at(-1)?.next)
    pages.push(await load(next));
  return pages;
}

/** Keeps as many pages fresh as the user has asked for. */
export function usePages<Page extends { next?: string }>(
  load: LoadPage<Page>,
  inputs: readonly unknown[],
  everyMs: number | undefined,
): Paged<Page> {
  const [count, setCount] = useState(1);
  const { value: pages, error } = useLoaded(() => loadPages(load, count), [...inputs, count], everyMs);
  const showOlder = pages?.at(-1)?.next ? () => setCount(count + 1) : undefined;
  return { pages, error, showOlder, reset: () => setCount(1) };
}

interface ListingProps {
  paged: Paged<{ unreadable?: string[] }>;
  /** In the plural. */
  noun: string;
  /** What to say in place of the rows, if there are none. */
  ifEmpty: ComponentChildren;
  isEmpty: boolean;
  children: ComponentChildren;
}

export function Listing({ paged, noun, ifEmpty, isEmpty, children }: ListingProps): JSX.Element {
  const { pages, error, showOlder } = paged;
  const unreadable = new Set(pages?.flatMap((page) => page.unreadable ?? []));
  return (
    <>
      {unreadable.size > 0 && (
        <details class="notice warn">
          <summary>Some {noun} cannot be read. Open this for what the operator needs to know.</summary>
          {[...unreadable].map((reason) => (
            <p key={reason} class="prose">
              {reason}
            </p>
          ))}
        </details>
      )}
      {!isEmpty && children}
      {!pages && <Loading error={error} />}
      {pages && error !== undefined && <Failure error={error} lead="This list may be out of date." />}
      {pages && isEmpty && <p class="empty card">{ifEmpty}</p>}
      {showOlder && (
        <button type="button" onClick={showOlder}>
          Show older {noun}
        </button>
      )}
    </>
  );
}

interface RowProps {
  record: { cost_usd: number | null; created_at: string };
  href: string;
  title: string;
  details: string;
  badges: ComponentChildren;
  children?: ComponentChildren;
}

export function Row({ record, href, title, details, badges, children }: RowProps): JSX.Element {
  return (
    <li>
      <div class="subject">
        <a href={href}>{title}</a>
        <p class="muted small">{details}</p>
        {children}
      </div>
      <div class="row badges">{badges}</div>
      <span class="figure">{dollars(record.cost_usd)}</span>
      <time class="figure muted small" dateTime={record.created_at}>
        {moment(record.created_at)}
      </time>
    </li>
  );
}
