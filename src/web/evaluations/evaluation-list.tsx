import type { JSX } from "preact";
import { DelayNote } from "../parts/delay.js";
import { Listing, Row, usePages } from "../parts/listing.js";
import { evaluationLink } from "../state/address.js";
import { useSession } from "../state/session.js";
import { Status } from "./status.js";

const PAGE_SIZE = 20;
const POLL_MS = 10_000;

export function EvaluationList(): JSX.Element {
  const { client } = useSession();
  const paged = usePages((cursor) => client.listEvaluations(PAGE_SIZE, cursor), [client], POLL_MS);
  const evaluations = paged.pages?.flatMap((page) => page.evaluations) ?? [];
  const ifEmpty =
    "No evaluations yet. One runs a suite of tasks under several variants, and its results show here.";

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
              badges={<Status {...evaluation} />}
            >
              {evaluation.delay && (
                <p class="asks small">
                  <DelayNote delay={evaluation.delay} />
                </p>
              )}
            </Row>
          ))}
        </ul>
      </Listing>
    </>
  );
}
