// The buttons that start the next batch, with the options of one that has ended.

import type { ComponentChildren, JSX } from "preact";
import type { BatchRecord, FeatureRecord, RepeatRequest } from "../../jobs/features/record.js";
import { DialogButton } from "../parts/dialog.js";
import type { Submit } from "../parts/form.js";
import { amountOf, CapField } from "../parts/start-fields.js";
import { batchLink, go, useAddress } from "../state/address.js";
import { useSession } from "../state/session.js";

export function GoOn({ batch }: { batch: BatchRecord }): JSX.Element {
  const [carryOn, retry] = [requestTo("carry_on", batch), requestTo("retry", batch)];
  return (
    <>
      {carryOn && (
        <NextBatch label="Carry on" title="Carry on with what is left" request={carryOn}>
          It takes up the features that are still to do, and keeps any work that was finished.
        </NextBatch>
      )}
      {retry && (
        <NextBatch label="Retry what failed" title="Try what failed again" request={retry}>
          Each feature that failed gets one more attempt, and any that are still to do are built. If a
          feature's text is at fault, first commit an edit to it: that gives it all its attempts afresh.
        </NextBatch>
      )}
    </>
  );
}

export function RetryOne({
  batch,
  feature,
}: {
  batch: BatchRecord;
  feature: FeatureRecord;
}): JSX.Element | null {
  const retry = requestTo("retry", batch);
  if (!retry || batch.latest_batch || feature.status !== "failed" || !batch.features.includes(feature))
    return null;
  return (
    <NextBatch
      label="Retry this feature"
      title={`Try ${feature.id} again`}
      request={{ ...retry, only: [feature.id] }}
    >
      This feature gets one more attempt, and no other is worked on.
    </NextBatch>
  );
}

function requestTo(kind: "carry_on" | "retry", { next }: BatchRecord): RepeatRequest | undefined {
  return next.find(({ action }) => action?.kind === kind)?.action?.request;
}

interface Props {
  label: string;
  title: string;
  request: RepeatRequest;
  children: ComponentChildren;
}

function NextBatch({ label, title, request, children }: Props): JSX.Element {
  const { client } = useSession();
  const { id = "" } = useAddress();
  const start: Submit = async (values) => {
    const max_cost_usd = amountOf(values.max_cost_usd) ?? request.max_cost_usd;
    // If a reply was lost, or someone else was quicker, the next batch is there already.
    const { latest_batch } = await client.batch(id);
    go(batchLink(latest_batch ?? (await client.startFeatures({ ...request, max_cost_usd })).id));
  };
  return (
    <DialogButton label={label} title={title} submit="Start" onSubmit={start}>
      <p class="muted">A new batch starts with this one's options, and a cap of its own. {children}</p>
      <CapField usual={String(request.max_cost_usd)} />
    </DialogButton>
  );
}
