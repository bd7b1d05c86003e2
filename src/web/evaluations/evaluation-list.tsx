import type { JSX } from "preact";
import { StatusBadge } from "../parts/badge.js";
import { Listing, Row, usePages } from "../parts/listing.js";
import { evaluationLink } from "../state/address.js";
import { useSession } from "../state/session.js";

const PAGE_SIZE = 20;
const POLL_MS = 10_000;

export function EvaluationList(): JSX.Element {
  const { client } = useSession();
  const paged = usePages((cursor) => client.listEvaluations(PAGE_SIZE, cursor), [client], POLL_MS);
  const evaluations = paged.pages?.flatMap((page) => page.evaluations) ?? [];
  const ifEmpty = (
    <>
      No evaluations yet. Start one with <code>sixphase eval starter</code>
    </>
  );

  return (
    <>
      <h1>Evaluations</h1>
      <Listing paged={paged} noun="evaluations" isEmpty={evaluations.length === 0} ifEmpty={ifEmpty}>
        <ul class="card listing">
          {evaluations.map((evaluation) => (
            <Row
              key={evaluation.id}
              record={evaluation}
              href={evaluationLink(evaluation.id)}
              title={evaluation.name}
              details={evaluation.results.map(({ variant }) => variant).join(", ")}
              badges={<StatusBadge status={evaluation.status} />}
            />
          ))}
        </ul>
      </Listing>
    </>
  );
}
