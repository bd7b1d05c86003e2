import type { JSX } from "preact";
import type { EvaluationRecord, VariantResult } from "../../jobs/evaluations/record.js";
import { explainRate, percent } from "../../jobs/evaluations/wording.js";
import { BarTable, type Measure } from "../charts/bar-table.js";
import { counted, dollars, duration } from "../parts/format.js";

const MEASURES: readonly Measure<VariantResult>[] = [
  { heading: "Mean cost", of: ({ mean_cost_usd }) => mean_cost_usd ?? 0, format: dollars },
  { heading: "Median time", of: ({ median_seconds }) => 1000 * (median_seconds ?? 0), format: duration },
  {
    heading: "Iterations",
    of: ({ mean_iterations }) => mean_iterations ?? 0,
    format: (mean) => mean.toFixed(1),
  },
];

export function PassRates({ results, conclusions }: EvaluationRecord): JSX.Element {
  return (
    <section class="card stack tight" aria-label="Pass rate">
      <h2 class="overline">Pass rate, with its 95% interval</h2>
      <ul class="rates">
        {results.map((result) => (
          <Rate key={result.variant} {...result} />
        ))}
        <li aria-hidden="true">
          <div class="axis muted small">
            {[0, 0.25, 0.5, 0.75, 1].map((share) => (
              <span key={share}>{percent(share)}</span>
            ))}
          </div>
        </li>
      </ul>
      {conclusions.map((text) => (
        <p key={text}>{text}</p>
      ))}
    </section>
  );
}

function Rate(result: VariantResult): JSX.Element {
  const { variant, pass_rate, interval, passed, failed, tasks, ungraded, errors } = result;
  const facts = [
    tasks > 0 && `${passed} of ${counted(passed + failed, "trial")} passed, on ${counted(tasks, "task")}`,
    result.verified > 0 && `${result.false_verified} of ${result.verified} falsely verified`,
    ungraded > 0 && `${ungraded} ungraded`,
    errors > 0 && `${errors} in error and not counted`,
  ];
  const explanation = explainRate(result);
  const isGraded = pass_rate !== null && interval !== null;
  return (
    <li>
      <div>
        <strong>{variant}</strong>{" "}
        {isGraded
          ? `${percent(pass_rate)} (${percent(interval.low)} to ${percent(interval.high)})`
          : "not graded"}
        <p class="muted small">{facts.filter(Boolean).join(", ")}</p>
        {explanation && <p class="small">{explanation}</p>}
      </div>
      {isGraded && <Interval value={pass_rate} {...interval} />}
    </li>
  );
}

export function Effort({ results }: Pick<EvaluationRecord, "results">): JSX.Element | null {
  const rows = results
    .filter(({ mean_cost_usd }) => mean_cost_usd !== null)
    .map((result) => ({ ...result, label: result.variant, colour: "thinking" }));
  if (rows.length === 0) return null;
  return (
    <section class="card stack tight" aria-label="What a run takes">
      <h2 class="overline">What a run takes</h2>
      <BarTable heading="Variant" rows={rows} measures={MEASURES} />
    </section>
  );
}

/** An estimate and its interval, on a scale from 0 to 1. The figures belong beside it, as text. */
function Interval({ value, low, high }: { value: number; low: number; high: number }): JSX.Element {
  return (
    <div class="interval">
      <div class="span" style={{ left: `${100 * low}%`, width: `${100 * (high - low)}%` }} />
      <div class="point" style={{ left: `${100 * value}%` }} />
    </div>
  );
}
