import { constants } from "node:os";
import type { Client } from "../api/client.js";
import { messageOf } from "../errors.js";
import type { RunRecord } from "../runs/record.js";
import type { Connection } from "./connection.js";
import { handOverShadow } from "./hand-over.js";
import { ProgressView } from "./progress-view.js";
import { putToUser } from "./questions.js";
import { describeRecord } from "./record-view.js";
import { print, printJson, say } from "./terminal.js";

export interface Attachment {
  host: Connection["host"];
  /** What to tell a user who presses Ctrl-C. */
  farewell: string;
  /** Erases any live display first. */
  clear(): void;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Shows a run until it ends. */
export function follow({ client, host }: Connection, id: string, farewell: string): Promise<RunRecord> {
  const view = new ProgressView(process.stderr);
  return whileAttached({ host, farewell, clear: () => view.clearStatus() }, async () => {
    await showEvents(client, id, view);
    await host?.engine.settled(id);
    const record = await client.get(id);
    await handOverShadow({ client, host }, record);
    return record;
  });
}

async function showEvents(client: Client, id: string, view: ProgressView): Promise<void> {
  let question = new AbortController();
  for await (const event of client.events(id)) {
    if (event.type !== "delta" && event.inherited) continue;
    if (event.type === "approval" || event.type === "finished") question.abort();
    view.show(event);
    // The parent only waits meanwhile, and the child may have a question. It may also have been pruned.
    if (event.type === "delegation")
      await showEvents(client, event.run_id, view).catch((error) => say(messageOf(error)));
    if (event.type !== "approval" || event.status !== "pending") continue;
    // The stream starts at the beginning, so the question may be an old one.
    const pending = (await client.get(id)).pending_approvals.find((approval) => approval.id === event.id);
    question = new AbortController();
    if (pending) void putToUser(client, id, pending, question.signal);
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
  const orphans = (await host?.engine.orphans()) ?? [];
  if (orphans.length > 0)
    say(`Unfinished from earlier: ${orphans.join(", ")}. Carry them on with: sixphase resume`);
  return report(await follow(connection, id, host ? pausedFarewell(id) : stillRunningFarewell(id)), options);
}

/** Exits cleanly if the user interrupts `watch`, or if what it is watching can go no further. */
export async function whileAttached<T>(
  { host, farewell, clear }: Attachment,
  watch: () => Promise<T>,
): Promise<T> {
  const leave = (signal: (typeof SIGNALS)[number]): void => {
    clear();
    say(farewell);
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

export function pausedFarewell(id: string): string {
  return `Paused. Carry on with: sixphase resume ${id}\nOr end it with: sixphase cancel ${id}`;
}

export function stillRunningFarewell(id: string): string {
  return `It goes on. Follow it with: sixphase watch ${id}\nOr end it with: sixphase cancel ${id}`;
}

/** Prints a finished run, and gives the exit code for it. */
export function report(record: RunRecord, { json }: { json?: boolean }): number {
  if (json) printJson(record);
  else print(describeRecord(record));
  return record.status === "completed" ? 0 : 1;
}
