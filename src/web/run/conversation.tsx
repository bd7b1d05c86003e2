import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { type Client, ServiceError } from "../../api/client.js";
import type { RunRecord } from "../../runs/record.js";
import { answerBesideOutput } from "../../runs/record-facts.js";
import { StatusBadge, VerdictBadge } from "../parts/badge.js";
import { moment } from "../parts/format.js";
import { Failure, Loading } from "../parts/notice.js";
import { LongText } from "../parts/text.js";
import { runLink } from "../state/address.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";
import { Value } from "./output.js";

const TURNS_AT_A_TIME = 5;

interface Earlier {
  /** Oldest first. */
  turns: RunRecord[];
  before: "nothing" | "more" | "lost";
}

/** What was said up to a turn's own message. `of` is the turn before it. */
export function Conversation({ run, of }: { run: RunRecord; of: string }): JSX.Element {
  const { client } = useSession();
  const [count, setCount] = useState(TURNS_AT_A_TIME);
  const { value, error } = useLoaded(() => loadTurns(client, of, count), [client, of, count]);
  return (
    <section class="card stack" aria-label="Conversation">
      {!value && <Loading error={error} />}
      {value && error !== undefined && <Failure error={error} />}
      {value?.before === "lost" && (
        <p class="muted small">Earlier turns have been removed, or cannot be read.</p>
      )}
      {value?.before === "more" && (
        <div>
          <button type="button" class="link" onClick={() => setCount(count + TURNS_AT_A_TIME)}>
            Show earlier turns
          </button>
        </div>
      )}
      <ol class="stack">
        {value?.turns.map((turn) => (
          <Turn key={turn.id} turn={turn}>
            <Reply turn={turn} />
          </Turn>
        ))}
        <Turn turn={run} />
      </ol>
    </section>
  );
}

function Turn({ turn, children }: { turn: RunRecord; children?: ComponentChildren }): JSX.Element {
  return (
    <li class="stack tight">
      <div class="said asked">
        <p class="muted small prose">
          {turn.requested_by ?? "Asked"}, {moment(turn.created_at)}
        </p>
        <LongText kind="prose" text={turn.task} />
      </div>
      {children}
    </li>
  );
}

function Reply({ turn }: { turn: RunRecord }): JSX.Element {
  const answer = answerBesideOutput(turn);
  return (
    <div class="said stack tight">
      <p class="row small">
        <a href={runLink(turn.id)}>The agent</a>
        {turn.status !== "completed" && <StatusBadge status={turn.status} />}
        {turn.verified !== null && <VerdictBadge run={turn} />}
      </p>
      {answer && <LongText kind="markdown" text={answer} />}
      {turn.output && <Value value={turn.output} depth={0} />}
      {turn.error && <p class="prose muted">{turn.error}</p>}
    </div>
  );
}

async function loadTurns(client: Client, latest: string, count: number): Promise<Earlier> {
  const turns: RunRecord[] = [];
  for (let id: string | undefined = latest; id; id = turns[0]?.turn?.of) {
    if (turns.length === count) return { turns, before: "more" };
    try {
      turns.unshift(await client.get(id));
    } catch (error) {
      if (error instanceof ServiceError && [404, 409].includes(error.status))
        return { turns, before: "lost" };
      throw error;
    }
  }
  return { turns, before: "nothing" };
}
