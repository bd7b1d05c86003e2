import type { ComponentChildren, JSX } from "preact";
import type { Spending } from "../../api/replies.js";
import type { RunRecord } from "../../runs/record.js";
import { Gauge } from "../charts/gauge.js";
import { counted, dollars, moment } from "../parts/format.js";
import { Failure } from "../parts/notice.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";

const POLL_MS = 15_000;
const NEARLY_ALL = 0.8;
const DAY_MS = 86_400_000;

/** The state of the whole service, whatever the list below is filtered by. */
export function Today({ unfinished }: { unfinished: readonly RunRecord[] }): JSX.Element {
  const { client } = useSession();
  const { value: spending, error } = useLoaded(() => client.spending(), [client, unfinished.length], POLL_MS);
  const [expiry] = unfinished.flatMap((run) => run.pending_approvals.map(({ deadline }) => deadline)).sort();
  const delays = unfinished.flatMap(({ delay }) => delay?.since ?? []).sort();
  const waiting = unfinished.filter(({ status }) => status === "waiting").length;
  return (
    <section class="today" aria-label="Today">
      <Tile name="Waiting for a person" figure={counted(waiting, "run")} isAlarming={waiting > 0}>
        {expiry && <p class="muted small">The first request expires {moment(expiry)}.</p>}
      </Tile>
      <Tile name="Delayed" figure={counted(delays.length, "run")} isAlarming={delays.length > 0}>
        {delays[0] && <p class="muted small">The longest has waited since {moment(delays[0])}.</p>}
      </Tile>
      {spending && error === undefined ? (
        <Spent {...spending} />
      ) : (
        <Tile
          name="Spent today"
          figure={error === undefined ? "…" : "unknown"}
          isAlarming={error !== undefined}
        >
          {error !== undefined && <Failure error={error} />}
        </Tile>
      )}
    </section>
  );
}

function Spent({ day, spent_usd, held_usd, cap_usd }: Spending): JSX.Element {
  const share = cap_usd === null ? 0 : spent_usd / cap_usd;
  return (
    <Tile
      name="Spent today"
      figure={dollars(spent_usd)}
      beside={cap_usd === null ? "by runs begun today, with no daily cap" : `of a ${dollars(cap_usd)} cap`}
      isAlarming={share >= NEARLY_ALL}
    >
      {cap_usd !== null && <Gauge share={share} />}
      <p class="muted small">
        {held_usd > 0 && `${dollars(held_usd)} more is set aside for calls. `}The day ends{" "}
        {moment(new Date(Date.parse(day) + DAY_MS).toISOString())}.
      </p>
    </Tile>
  );
}

interface TileProps {
  name: string;
  figure: string;
  beside?: string;
  isAlarming: boolean;
  children: ComponentChildren;
}

function Tile({ name, figure, beside, isAlarming, children }: TileProps): JSX.Element {
  return (
    <div class={`card stack tight ${isAlarming ? "alarming" : ""}`}>
      <h2 class="overline">{name}</h2>
      <p>
        <strong class="big">{figure}</strong> <span class="muted small">{beside}</span>
      </p>
      {children}
    </div>
  );
}
