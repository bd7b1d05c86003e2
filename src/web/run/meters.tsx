import type { JSX } from "preact";
import type { Phase } from "../../loop/protocol.js";
import type { EventOf } from "../../runs/events.js";
import type { RunRecord } from "../../runs/record.js";
import { AreaChart } from "../charts/area-chart.js";
import { BarTable } from "../charts/bar-table.js";
import { Gauge } from "../charts/gauge.js";
import { Badge } from "../parts/badge.js";
import { compact, counted, dollars, duration } from "../parts/format.js";
import { PHASES, type Spend, type Timeline } from "./timeline.js";

/** Where the loop's pre-check compacts. */
const COMPACTION_LINE = 0.7;

interface Props {
  run: RunRecord;
  timeline: Timeline;
}

export function Meters(props: Props): JSX.Element {
  return (
    <div class="stack meters">
      <Checks {...props} />
      <TimeAndCost {...props} />
      <Context {...props} />
    </div>
  );
}

function Context({ run: { context_budget }, timeline: { context, compactions } }: Props): JSX.Element {
  const tokens = context.at(-1) ?? 0;
  const latest = compactions.at(-1);
  return (
    <section class="card stack tight" aria-label="Context">
      <h2 class="overline">Context</h2>
      <p>
        <strong class="big">{Math.round((100 * tokens) / context_budget)}%</strong>{" "}
        <span class="muted small">
          {compact(tokens)} of {compact(context_budget)} tokens
        </span>
      </p>
      <Gauge share={tokens / context_budget} mark={COMPACTION_LINE} />
      {context.length > 1 && (
        <AreaChart
          label={`The context over time, with ${counted(compactions.length, "compaction")}`}
          values={context}
          top={context_budget}
          threshold={context_budget * COMPACTION_LINE}
          marks={compactions.map(({ index }) => index)}
        />
      )}
      <p class="muted small">
        Compacts above the 70% line.{" "}
        {latest &&
          `${counted(compactions.length, "compaction")}, the last in iteration ${latest.iteration}: ${compact(latest.tokens_before)} to ${compact(latest.tokens_after)}.`}
      </p>
    </section>
  );
}

function TimeAndCost({ run, timeline: { byPhase } }: Props): JSX.Element {
  const rows = Object.entries(PHASES).map(([phase, label]) => ({
    label,
    colour: phase,
    ...(byPhase.get(phase as Phase) ?? { ms: 0, usd: 0 }),
  }));
  const waited = byPhase.get("waiting");
  return (
    <section class="card stack tight" aria-label="Time and cost">
      <h2 class="overline">Time and cost</h2>
      <p>
        <strong class="big">{dollars(run.cost_usd)}</strong>{" "}
        <span class="muted small">of a {dollars(run.max_cost_usd)} cap</span>
      </p>
      <Gauge share={(run.cost_usd ?? 0) / run.max_cost_usd} />
      <BarTable<Spend>
        heading="Phase"
        rows={rows}
        measures={[
          { heading: "Time", of: ({ ms }) => ms, format: duration },
          { heading: "Cost", of: ({ usd }) => usd ?? 0, format: (_, { usd }) => dollars(usd) },
        ]}
      />
      {waited && <p class="muted small">And {duration(waited.ms)} waiting for a person.</p>}
      {run.sandbox_seconds !== null && (
        <p class="muted small">
          Sandbox time: {duration(run.sandbox_seconds * 1000)}, which Azure bills apart.
        </p>
      )}
      {run.stop_reason && run.unconfirmed_cost_usd > 0 && (
        <p class="muted small">And up to {dollars(run.unconfirmed_cost_usd)} for interrupted calls.</p>
      )}
    </section>
  );
}

function Checks({ run, timeline: { checks, validation, editedIn } }: Props): JSX.Element {
  const commands = [...new Set([...run.checks, ...checks.keys()])];
  return (
    <section class="card stack tight" aria-label="Checks">
      <h2 class="overline">Checks</h2>
      {commands.length === 0 && !validation && (
        <p class="muted small">This run has none{run.repo && ", so no change can be verified"}.</p>
      )}
      {validation && (
        <p class="small">
          <Badge tone={validation.problem ? "bad" : "good"}>
            {validation.problem ? "rejected" : "accepted"}
          </Badge>{" "}
          The answer, <span class="muted">by the program, iteration {validation.iteration}</span>
        </p>
      )}
      {commands.map((command) => (
        <Check
          key={command}
          command={command}
          last={checks.get(command)}
          editedIn={editedIn}
          isWeakened={run.proof?.grade === "weakened"}
        />
      ))}
    </section>
  );
}

interface CheckProps {
  command: string;
  last: EventOf<"check"> | undefined;
  editedIn: number;
  isWeakened: boolean;
}

/** Only Sixphase's own run of sound checks on the latest files is green, since nothing else verifies them. */
function Check({ command, last, editedIn, isWeakened }: CheckProps): JSX.Element {
  const isStale = last !== undefined && last.iteration < editedIn;
  const isVerdict = last?.by === "sixphase" && !isStale && !isWeakened;
  const result = last?.passed ? "passed" : "failed";
  const tone = last?.passed ? "good" : "bad";
  return (
    <div class="small">
      <p class="prose">
        <Badge tone={isVerdict ? tone : "neutral"}>{isVerdict ? result : "not verified"}</Badge>{" "}
        <code>{command}</code>
      </p>
      <p class="muted">
        {last
          ? `It ${result} for ${last.by === "agent" ? "the agent" : "Sixphase"} in iteration ${last.iteration}${isStale ? ", before later edits" : ""}.`
          : "It has not been run."}
      </p>
    </div>
  );
}
