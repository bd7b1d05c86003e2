import type { JSX } from "preact";
import { Badge, StatusBadge } from "../parts/badge.js";
import { DelayNote } from "../parts/delay.js";
import { DialogButton } from "../parts/dialog.js";
import { Field, type Values } from "../parts/form.js";
import { repoName } from "../parts/format.js";
import { Listing, Row, usePages } from "../parts/listing.js";
import { amountOf, CapField, RepoFields } from "../parts/start-fields.js";
import { batchLink, go } from "../state/address.js";
import { useLoaded } from "../state/polling.js";
import { useCan, useSession } from "../state/session.js";

const PAGE_SIZE = 20;
const POLL_MS = 10_000;

export function BatchList(): JSX.Element {
  const { client } = useSession();
  const mayRun = useCan("run");
  const paged = usePages((cursor) => client.listBatches(PAGE_SIZE, cursor), [client], POLL_MS);
  const { value: options } = useLoaded(() => client.startOptions(), [client]);
  const batches = paged.pages?.flatMap((page) => page.batches) ?? [];

  const start = async ({ repo = "", ref, spec, max_cost_usd, retry, unattended }: Values): Promise<void> => {
    const request = {
      repo: repo.trim(),
      ref: ref?.trim(),
      max_cost_usd: amountOf(max_cost_usd),
      spec: spec?.trim() || undefined,
      retry: !!retry,
      unattended: !!unattended,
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
          <Field label="Spec file, to plan from and audit against">
            <input name="spec" placeholder="None" />
          </Field>
          <CapField usual="Default" />
          <label class="row">
            <input type="checkbox" name="unattended" /> Wait for nobody
          </label>
          <label class="row">
            <input type="checkbox" name="retry" /> Try features that have failed again
          </label>
        </DialogButton>
      </div>
      <Listing
        paged={paged}
        noun="batches"
        isEmpty={batches.length === 0}
        ifEmpty={mayRun ? "No batches yet. Start one with New batch." : "No batches yet."}
      >
        <ul class="card listing">
          {batches.map((batch) => (
            <Row
              key={batch.id}
              record={batch}
              href={batchLink(batch.id)}
              title={repoName(batch.repo)}
              details={`${batch.passing} of ${batch.features} features pass${batch.requested_by ? `, by ${batch.requested_by}` : ""}`}
              badges={
                <>
                  <StatusBadge status={batch.status} />
                  {batch.waiting > 0 && <Badge tone="warn">{batch.waiting} waiting</Badge>}
                  {batch.delay && <Badge tone="warn">delayed</Badge>}
                </>
              }
            >
              {batch.delay && (
                <p class="asks small">
                  <DelayNote delay={batch.delay} />
                </p>
              )}
            </Row>
          ))}
        </ul>
      </Listing>
    </>
  );
}
