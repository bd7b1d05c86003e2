import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { EvaluationRecord, Trial } from "../../jobs/evaluations/record.js";
import { groupBy } from "../../jobs/evidence/statistics.js";
import { Badge, type Tone } from "../parts/badge.js";
import { words } from "../parts/format.js";
import { runLink } from "../state/address.js";

const TASKS_AT_ONCE = 50;
const TONES: Record<Trial["status"], Tone> = {
  pending: "neutral",
  running: "busy",
  grading: "busy",
  passed: "good",
  failed: "bad",
  ungraded: "neutral",
  error: "warn",
  cut_off: "warn",
};

export function Trials({ trials, results }: EvaluationRecord): JSX.Element {
  const [shown, setShown] = useState(TASKS_AT_ONCE);
  const tasks = [...groupBy(trials, ({ task }) => task)];
  return (
    <section class="card stack tight" aria-label="Trials">
      <h2 class="overline">Trials</h2>
      <ul class="trials">
        {tasks.slice(0, shown).map(([task, ofTask]) => (
          <li key={task}>
            <h3>{task}</h3>
            <dl>
              {results.map(({ variant }) => (
                <div key={variant}>
                  <dt class="muted small">{variant}</dt>
                  {ofTask
                    .filter((trial) => trial.variant === variant)
                    .sort((a, b) => a.repeat - b.repeat)
                    .map((trial) => (
                      <Outcome key={trial.repeat} {...trial} />
                    ))}
                </div>
              ))}
            </dl>
          </li>
        ))}
      </ul>
      {tasks.length > shown && (
        <button type="button" onClick={() => setShown(shown + TASKS_AT_ONCE)}>
          Show more tasks
        </button>
      )}
    </section>
  );
}

function Outcome({ status, reason, run_id, grader_id }: Trial): JSX.Element {
  const badge = <Badge tone={TONES[status]}>{words(status)}</Badge>;
  return (
    <dd>
      {run_id ? <a href={runLink(run_id)}>{badge}</a> : badge}{" "}
      {grader_id && status !== "passed" && status !== "grading" && (
        <a class="small" href={runLink(grader_id)}>
          checks
        </a>
      )}
      {reason && <p class="muted small">{reason}</p>}
    </dd>
  );
}
