import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../api/client.js";
import type { EvaluationPage } from "../../evidence/evaluation/record.js";
import { evaluationLink } from "../address.js";
import { dollars, moment } from "../format.js";
import { StatusBadge } from "../parts/badge.js";
import { Loading } from "../parts/notice.js";
import { useLoaded } from "../polling.js";
import { useSession } from "../session.js";

const PAGE_SIZE = 20;
const POLL_MS = 10_000;

export function EvaluationList(): JSX.Element {
  const { client } = useSession();
  const [pages, setPages] = useState(1);
  const { value: page, error } = useLoaded(() => loadEvaluations(client, pages), [client, pages], POLL_MS);
  const evaluations = page?.evaluations ?? [];

  return (
    <>
      <h1>Evaluations</h1>
      {!page && <Loading error={error} />}
      {page && evaluations.length === 0 && (
        <p class="empty card">
          No evaluations yet. Start one with <code>sixphase eval starter</code>
        </p>
      )}
      {evaluations.length > 0 && (
        <ul class="card listing">
          {evaluations.map(({ id, name, status, results, cost_usd, created_at }) => (
            <li key={id}>
              <div class="subject">
                <a href={evaluationLink(id)}>{name}</a>
                <p class="muted small">{results.map(({ variant }) => variant).join(", ")}</p>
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
          Show older evaluations
        </button>
      )}
    </>
  );
}

async function loadEvaluations(client: Client, pages: number, cursor?: string): Promise<EvaluationPage> {
  const page = await client.listEvaluations(PAGE_SIZE, cursor);
  if (pages === 1 || !page.next) return page;
  const rest = await loadEvaluations(client, pages - 1, page.next);
  return { evaluations: [...page.evaluations, ...rest.evaluations], next: rest.next };
}
