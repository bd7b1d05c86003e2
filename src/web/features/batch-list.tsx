import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../api/client.js";
import type { BatchPage } from "../../api/replies.js";
import { batchLink, go } from "../address.js";
import { dollars, moment, repoName } from "../format.js";
import { StatusBadge } from "../parts/badge.js";
import { DialogButton } from "../parts/dialog.js";
import type { Values } from "../parts/form.js";
import { Loading } from "../parts/notice.js";
import { amountOf, CapField, RepoFields } from "../parts/start-fields.js";
import { useLoaded } from "../polling.js";
import { useSession } from "../session.js";

const PAGE_SIZE = 20;
const POLL_MS = 10_000;

export function BatchList(): JSX.Element {
  const { client } = useSession();
  const [pages, setPages] = useState(1);
  const { value: page, error } = useLoaded(() => loadBatches(client, pages), [client, pages], POLL_MS);
  const { value: options } = useLoaded(() => client.startOptions(), [client]);
  const batches = page?.batches ?? [];

  const start = async ({ repo = "", ref, max_cost_usd, retry }: Values): Promise<void> => {
    const request = {
      repo: repo.trim(),
      ref: ref?.trim(),
      max_cost_usd: amountOf(max_cost_usd),
      retry: !!retry,
    };
    go(batchLink((await client.startFeatures(request)).id));
  };

  return (
    <>
      <div class="row">
        <h1 class="grow">Feature batches</h1>
        <DialogButton
          label="New batch"
          buttonClass="primary"
          title="Build a feature list"
          submit="Start"
          onSubmit={start}
        >
          <p class="muted">
            Each feature in the repository's list goes through a coder, a critic and the gate.
          </p>
          <RepoFields known={[...batches.map(({ repo }) => repo), ...(options?.repos ?? [])]} />
          <CapField usual="Default" />
          <label class="row">
            <input type="checkbox" name="retry" /> Try features that have failed again
          </label>
        </DialogButton>
      </div>
      {!page && <Loading error={error} />}
      {page && batches.length === 0 && <p class="empty card">No batches yet. Start one with New batch.</p>}
      {batches.length > 0 && (
        <ul class="card listing">
          {batches.map(({ id, repo, status, passing, features, cost_usd, created_at }) => (
            <li key={id}>
              <div class="subject">
                <a href={batchLink(id)}>{repoName(repo)}</a>
                <p class="muted small">
                  {passing} of {features} features pass
                </p>
              </div>
              <div class="row badges">
                <StatusBadge status={status} />
              </div>
              <span class="figure">{dollars(cost_usd)}</span>
              <time class="figure muted small" dateTime={created_at}>
                {moment(created_at)}
              </time>
            </li>
          ))}
        </ul>
      )}
      {page?.next && (
        <button type="button" onClick={() => setPages(pages + 1)}>
          Show older batches
        </button>
      )}
    </>
  );
}

async function loadBatches(client: Client, pages: number, cursor?: string): Promise<BatchPage> {
  const page = await client.listBatches(PAGE_SIZE, cursor);
  if (pages === 1 || !page.next) return page;
  const rest = await loadBatches(client, pages - 1, page.next);
  return { batches: [...page.batches, ...rest.batches], next: rest.next };
}
