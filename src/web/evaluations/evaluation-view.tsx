import type { JSX } from "preact";
import type { EvaluationRecord } from "../../jobs/evaluations/record.js";
import { trialsLeft } from "../../jobs/evaluations/wording.js";
import { Gauge } from "../charts/gauge.js";
import { Restart } from "../features/restart.js";
import { DelayNote } from "../parts/delay.js";
import { DialogButton } from "../parts/dialog.js";
import { dollars, moment } from "../parts/format.js";
import { Failure, Notice } from "../parts/notice.js";
import { amountOf, CapField } from "../parts/start-fields.js";
import { Who } from "../parts/who.js";
import { Cancel } from "../run/cancel.js";
import { isUnreadable, Unopened } from "../run/unopened.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";
import { useTitle } from "../state/title.js";
import { Effort, PassRates } from "./results.js";
import { Status } from "./status.js";
import { Trials } from "./trials.js";

const POLL_MS = 3000;

export function EvaluationView({ id }: { id: string }): JSX.Element {
  const { client } = useSession();
  // One that has ended can be resumed, from here or from a terminal.
  const { value: evaluation, error } = useLoaded(() => client.evaluation(id), [client, id], POLL_MS);
  useTitle(evaluation?.name);
  if (!evaluation || isUnreadable(error)) return <Unopened id={id} noun="evaluation" error={error} />;

  const { status, trials, results } = evaluation;
  const left = trialsLeft(evaluation);
  return (
    <>
      <div class="stack tight">
        <div class="row">
          <h1 class="grow prose">Evaluation of {evaluation.name}</h1>
          {evaluation.needs_resume && <Restart id={id} noun="evaluation" />}
          {status === "running" ? (
            <Cancel id={id} noun="evaluation" />
          ) : (
            left > 0 && <Resume {...evaluation} />
          )}
        </div>
        <div class="row muted small details">
          <span role="status" class="row">
            <Status {...evaluation} />
          </span>
          <span>
            {trials.length - left} of {trials.length} trials done
          </span>
          <span>
            {dollars(evaluation.cost_usd)} of a {dollars(evaluation.max_cost_usd)} cap
          </span>
          <span>{evaluation.workflow}</span>
          <time dateTime={evaluation.created_at}>{moment(evaluation.created_at)}</time>
          <Who of={evaluation} />
        </div>
        <Gauge share={1 - left / trials.length} />
      </div>
      {error !== undefined && <Failure error={error} lead="This evaluation may be out of date." />}
      {evaluation.delay && (
        <Notice tone="warn">
          <DelayNote delay={evaluation.delay} />
        </Notice>
      )}
      {evaluation.error && <Notice tone="bad">{evaluation.error}</Notice>}
      {evaluation.notices.map((text) => (
        <Notice key={text} tone="warn">
          {text}
        </Notice>
      ))}
      <PassRates {...evaluation} />
      <Effort results={results} />
      <Trials {...evaluation} />
    </>
  );
}

function Resume({ id, cost_usd, max_cost_usd }: EvaluationRecord): JSX.Element {
  const { client } = useSession();
  return (
    <DialogButton
      label="Resume"
      buttonClass="primary"
      title="Run the trials that are left"
      submit="Carry on"
      onSubmit={(values) => client.resumeEvaluation(id, amountOf(values.max_cost_usd))}
    >
      <p class="muted">Finished trials are kept. The cap includes the {dollars(cost_usd)} already spent.</p>
      <CapField usual={String(max_cost_usd)} />
    </DialogButton>
  );
}
