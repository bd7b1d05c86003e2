import { spawn } from "node:child_process";
import { constants } from "node:os";
import type { Client } from "../../api/client.js";
import { messageOf } from "../../errors.js";
import { meets } from "../../runs/proof.js";
import type { RunRecord } from "../../runs/record.js";
import { takesTurns } from "../../runs/record-facts.js";
import type { Connection } from "./connection.js";
import { mentionPausedWork } from "./paused.js";
import { ProgressView } from "./progress-view.js";
import { promptUser } from "./questions.js";
import { describeRecord } from "./record-view.js";
import { print, printJson, say } from "./terminal.js";

export interface Following {
  host: Connection["host"];
  /** What to tell a user who presses Ctrl-C. */
  exitHint: string;
  /** Erases any live display first. */
  clear(): void;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Shows a run until it ends. */
export function follow({ client, host }: Connection, id: string, exitHint: string): Promise<RunRecord> {
  const view = new ProgressView(process.stderr);
  return whileFollowing({ host, exitHint, clear: () => view.clearStatus() }, async () => {
    await showEvents(client, id, view);
    await host?.engine.settled(id);
    const record = await client.get(id);
    await detachShadow(host, record);
    return record;
  });
}

async function showEvents(client: Client, id: string, view: ProgressView): Promise<void> {
  let question = new AbortController();
  for await (const event of client.events(id)) {
    if (event.type !== "delta" && event.inherited) continue;
    if (event.type === "approval" || event.type === "finished") question.abort();
    // The event is the same for a fork and for a turn.
    if (event.type === "forked" && (await client.get(id)).turn) view.showTurnAfter(event);
    else view.show(event);
    // The parent only waits meanwhile, and the child may have a question. It may also have been pruned.
    if (event.type === "delegation")
      await showEvents(client, event.run_id, view).catch((error) => say(messageOf(error)));
    if (event.type !== "approval" || event.status !== "pending") continue;
    // The stream starts at the beginning, so the question may be an old one.
    const pending = (await client.get(id)).pending_approvals.find((approval) => approval.id === event.id);
    question = new AbortController();
    if (pending) void promptUser(client, id, pending, question.signal);
  }
}

/** Shows a run that this command has just started, and gives the exit code for it. */
export async function followNew(
  connection: Connection,
  id: string,
  options: { json?: boolean },
): Promise<number> {
  const { host } = connection;
  say(`Started run ${id}`);
  await mentionPausedWork(
    host,
    (ids) => `Unfinished from earlier: ${ids}. Carry them on with: sixphase resume`,
  );
  const exitHint = host ? pausedHint(id) : stillRunningHint(id);
  return report(connection, await follow(connection, id, exitHint), options);
}

/** Exits cleanly if the user interrupts `watch`, or if what it is watching can go no further. */
export async function whileFollowing<T>(
  { host, exitHint, clear }: Following,
  watch: () => Promise<T>,
): Promise<T> {
  const leave = (signal: (typeof SIGNALS)[number]): void => {
    clear();
    say(exitHint);
    process.exit(128 + constants.signals[signal]);
  };
  const giveUp = (): never => process.exit(1);
  for (const signal of SIGNALS) process.on(signal, leave);
  host?.engine.on("stalled", giveUp);
  try {
    return await watch();
  } finally {
    for (const signal of SIGNALS) process.off(signal, leave);
    host?.engine.off("stalled", giveUp);
  }
}

export function pausedHint(id: string): string {
  return `Paused. Carry on with: sixphase resume ${id}\nOr end it with: sixphase cancel ${id}`;
}

export function stillRunningHint(id: string): string {
  return `It goes on. Follow it with: sixphase watch ${id}\nOr end it with: sixphase cancel ${id}`;
}

/** Prints a finished run, and gives the exit code for it. */
export async function report(
  { client }: Connection,
  record: RunRecord,
  { json }: { json?: boolean },
): Promise<number> {
  if (json) printJson(record);
  else print(describeRecord(record, await canFollowUp(client, record)));
  const { status, required_grade } = record;
  return status === "completed" && (!required_grade || meets(required_grade, record)) ? 0 : 1;
}

/** Not if its workflow is a program's own. It only earns a hint, so it is not worth failing for. */
async function canFollowUp(client: Client, record: RunRecord): Promise<boolean> {
  const options = takesTurns(record) ? await client.startOptions().catch(() => undefined) : undefined;
  return options?.workflows.some(({ name }) => name === record.workflow) ?? false;
}

/** A shadow must not keep the command from returning, so a process of its own runs it. */
async function detachShadow(host: Connection["host"], { experiment }: RunRecord): Promise<void> {
  const id = experiment?.shadow_run_id;
  const store = await host?.services.store();
  if (!id || (await store?.record(id))?.status !== "queued") return;
  const command = [...process.argv.slice(1, 2), "resume", id];
  spawn(process.execPath, command, { detached: true, stdio: "ignore" })
    .on("error", () => say(`Start the shadow with: sixphase resume ${id}`))
    .unref();
  say(`Its shadow runs in the background, as ${id}.`);
}
