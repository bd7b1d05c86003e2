// What to tell the user about work that no process is doing.

import type { Host } from "../../host/host.js";
import { isWatcherId } from "../../jobs/ids.js";
import type { Connection } from "./connection.js";
import { say } from "./terminal.js";

/** The runs, batches and evaluations that nothing is working on. Only `serve` carries on watching a forge. */
export async function pausedWork(host: Host | undefined): Promise<string[]> {
  return ((await host?.engine.orphans()) ?? []).filter((id) => !isWatcherId(id));
}

/** Why `sixphase resume` cannot carry it on, if that takes a program's own code. */
export async function whyLeft(host: Host | undefined, id: string): Promise<string | undefined> {
  return host && (await import("../../host/needs.js")).reasonToLeave(id, host.services);
}

/** Names all paused work. `hint` words what to do about that which this command line can carry on. */
export async function mentionPausedWork(
  host: Host | undefined,
  hint: (ids: string) => string,
): Promise<void> {
  const resumable: string[] = [];
  for (const id of await pausedWork(host)) {
    const reason = await whyLeft(host, id);
    if (reason) say(leftHint(id, reason));
    else resumable.push(id);
  }
  if (resumable.length > 0) say(hint(resumable.join(", ")));
}

/** Tells the user if nothing is working on a run, so that they do not wait for it in vain. Says whether it did. */
export async function mentionIfPaused({ host }: Connection, id: string): Promise<boolean> {
  if (!(await host?.engine.orphans())?.includes(id)) return false;
  const reason = await whyLeft(host, id);
  say(reason ? leftHint(id, reason) : `Nothing is running ${id}. Carry it on with: sixphase resume ${id}`);
  return true;
}

function leftHint(id: string, reason: string): string {
  return `${reason} Start that program to carry it on, or end it with: sixphase cancel ${id}`;
}
