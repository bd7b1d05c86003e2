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
      <table class="bars trials">
        <thead>
          <tr>
            {["Task", ...results.map(({ variant }) => variant)].map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {tasks.slice(0, shown).map(([task, ofTask]) => (
            <tr key={task}>
              <th scope="row">{task}</th>
              {results.map(({ variant }) => (
                <td key={variant}>
                  {ofTask
                    .filter((trial) => trial.variant === variant)
                    .map((trial) => (
                      <Outcome key={trial.repeat} {...trial} />
                    ))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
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
    <div>
      {run_id ? <a href={runLink(run_id)}>{badge}</a> : badge}{" "}
      {grader_id && status !== "passed" && status !== "grading" && <a href={runLink(grader_id)}>checks</a>}
      {reason && <p class="muted small">{reason}</p>}
    </div>
  );
}
