import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { StatusBadge } from "../parts/badge.js";
import { dollars, moment, repoName } from "../parts/format.js";
import { Failure } from "../parts/notice.js";
import { Who } from "../parts/who.js";
import { Cancel } from "../run/cancel.js";
import { Revise } from "../run/revise.js";
import { isUnreadable, Unopened } from "../run/unopened.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";
import { useTitle } from "../state/title.js";
import { Attention } from "./attention.js";
import { FeatureList } from "./feature-list.js";
import { Restart } from "./restart.js";
import { Verdict } from "./verdict.js";

const POLL_MS = 2000;

/** A batch's page: whether its branch can be merged, what needs a person, and then every feature. */
export function Board({ id }: { id: string }): JSX.Element {
  const { client } = useSession();
  const [hasEnded, setEnded] = useState(false);
  const { value: batch, error } = useLoaded(
    () => client.batch(id),
    [client, id],
    hasEnded ? undefined : POLL_MS,
  );
  useEffect(() => setEnded(Boolean(batch?.finished_at)), [batch]);
  useTitle(batch && repoName(batch.repo));
  if (!batch || isUnreadable(error)) return <Unopened id={id} noun="batch" error={error} />;

  return (
    <>
      <div class="stack tight">
        <div class="row">
          <h1 class="grow prose">Features of {repoName(batch.repo)}</h1>
          {batch.needs_resume && <Restart id={id} noun="batch" />}
          {batch.status === "running" && <Cancel id={id} noun="batch" />}
          {batch.status !== "running" && batch.branch && <Revise id={id} branch={batch.branch} />}
        </div>
        <div class="row muted small details">
          <span role="status">
            <StatusBadge status={batch.status} />
          </span>
          <span>
            {batch.features.filter(({ passes }) => passes).length} of {batch.features.length} pass
          </span>
          <span>
            {dollars(batch.cost_usd)} of a {dollars(batch.max_cost_usd)} cap
          </span>
          <time dateTime={batch.created_at}>{moment(batch.created_at)}</time>
          <Who of={batch} />
        </div>
      </div>
      {error !== undefined && <Failure error={error} lead="This batch may be out of date." />}
      <Verdict batch={batch} />
      <Attention batch={batch} />
      <FeatureList batch={batch} />
    </>
  );
}
