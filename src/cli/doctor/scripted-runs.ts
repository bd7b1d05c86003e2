// The client's part in a deployment's two scripted runs. The service judges each by its log.

import type { Client } from "../../api/client.js";
import { messageOf } from "../../errors.js";
import {
  ok,
  problem,
  type ScriptedRun,
  type ScriptName,
  untried,
  type Verdict,
} from "../../jobs/deployment/findings.js";
import { poll, TimeIsUp, within } from "../../system/time-limit.js";

export type Examined = Verdict & { subject: string };

interface Conditions {
  client: Client;
  seconds: number;
  /** Without the entity, a run takes no answer and never ends. */
  hasInbox: boolean;
}

/** Lets the service's own account of a time limit arrive before ours. */
export const SLACK_SECONDS = 20;
/** A first sandbox may have a machine to start and an image to pull. */
const SANDBOX_LIMITS = 4;
/** A stream on another instance than the run's looks for news each second. */
const LONGEST_LAG_SECONDS = 20;
const NO_INBOX = untried("a run cannot end without the entity");
const STREAM_REMEDY =
  "Turn off the buffering and compression of text/event-stream in any proxy or gateway in front of the service. The Functions host streams from version 4.28.";

/** The run waits at each question until we answer, so a stream that shows one has not been held back until the end. */
export function takeQuestions(conditions: Conditions): Promise<Examined[]> {
  const { client, seconds, hasInbox } = conditions;
  return withRun(conditions, "questions", async (id) => {
    const stream = listen(client, id);
    const answered = new Set<string>();
    const nextQuestion = (): Promise<string | undefined> =>
      within(seconds, (signal) =>
        poll(async () => {
          const { stop_reason, pending_approvals } = await client.get(id);
          const question = pending_approvals.find((one) => !answered.has(one.id))?.id;
          return Boolean(question || stop_reason) && { question };
        }, signal),
      ).then(({ question }) => question, unlessTimeIsUp);

    let streaming: Verdict | undefined;
    try {
      for (let question = await nextQuestion(); question; question = await nextQuestion()) {
        if (streaming?.status !== "problem")
          streaming = await stream.shows(question, Math.min(seconds, LONGEST_LAG_SECONDS));
        if (!hasInbox)
          return [
            { subject: "engine", ...NO_INBOX },
            { subject: "streaming", ...streaming },
          ];
        answered.add(question);
        await within(seconds, () => client.answer(id, question, { decision: "approve" })).catch(
          unlessTimeIsUp,
        );
      }
    } finally {
      stream.close();
    }
    const { findings } = await within(seconds, () => client.checkRun(id));
    return [
      ...findings,
      { subject: "streaming", ...(streaming ?? untried("the run did not get as far as its question")) },
    ];
  });
}

export function takeFix(conditions: Conditions): Promise<Examined[]> {
  const { client, seconds, hasInbox } = conditions;
  return withRun(conditions, "fix", async (id, first) => {
    let latest = first;
    const waitFor = (limit: number, isEnough: () => boolean): Promise<unknown> =>
      within(limit, (signal) =>
        poll(async () => {
          latest = await client.checkRun(id);
          return isEnough();
        }, signal),
      ).catch(unlessTimeIsUp);
    const needsInbox = ({ subject }: Examined): boolean => subject === "task" && !hasInbox;

    if (await waitFor(seconds, () => latest.has_started))
      await waitFor(seconds * SANDBOX_LIMITS, () =>
        latest.findings.every((one) => one.is_final || needsInbox(one)),
      );
    return latest.findings.map((one) => (needsInbox(one) ? { subject: one.subject, ...NO_INBOX } : one));
  });
}

async function withRun(
  { client, seconds }: Conditions,
  script: ScriptName,
  follow: (id: string, first: ScriptedRun) => Promise<Examined[]>,
): Promise<Examined[]> {
  const run = await within(seconds + SLACK_SECONDS, () => client.startCheckRun(script, seconds));
  if (!run.has_started && run.findings.every(({ is_final }) => is_final)) return run.findings;
  try {
    return await follow(run.id, run);
  } finally {
    await within(seconds, () => client.endCheckRun(run.id)).catch(() => {}); // It is then removed by its age.
  }
}

function listen(
  client: Client,
  id: string,
): { shows(question: string, seconds: number): Promise<Verdict>; close(): void } {
  const closing = new AbortController();
  const heard = new Set<string>();
  let failure: string | undefined;
  const read = async (): Promise<void> => {
    for await (const event of client.events(id, { signal: closing.signal }))
      if (event.type === "approval") heard.add(event.id);
  };
  read().catch((error) => {
    failure = messageOf(error);
  });
  return {
    async shows(question, seconds) {
      await within(seconds, (signal) => poll(async () => heard.has(question) || failure, signal)).catch(
        unlessTimeIsUp,
      );
      if (heard.has(question)) return ok("events arrived while their run was going");
      const what = failure
        ? `A run's event stream could not be read. ${failure}`
        : `A run stored an event, and ${seconds} seconds later its open stream had not delivered it`;
      return { ...problem(what, STREAM_REMEDY), may_pass: false };
    },
    close: () => closing.abort(),
  };
}

function unlessTimeIsUp(error: unknown): undefined {
  if (error instanceof TimeIsUp) return undefined;
  throw error;
}
