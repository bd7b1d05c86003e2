import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";

/** For each run's marker: its id, if an earlier process learnt it, and the faults that it meets in this one. */
const plans = JSON.parse(process.env.FAULT_PLANS);
const byMarker = new Map();
const byId = new Map();

/** The run that the current request or activity is for, and whether it holds a lock that other runs need. */
export const context = new AsyncLocalStorage();

export const never = new Promise(() => {});

/**
 * One run, as the injector sees it. Starting a process costs more than a run does, so many share one.
 * A run that reaches its crash is frozen: nothing more is done for it until the harness sends SIGKILL.
 */
class Victim {
  isFrozen = false;
  lateDeliveries = [];
  #seen = new Map();
  #steps = 0;
  #writesToRefuse = 0;

  constructor(marker, faults) {
    Object.assign(this, { marker, faults });
  }

  /** Counts a place where a fault could strike, and returns the fault that does. */
  reach(kind, what) {
    const label = `${kind} ${what}`;
    this.#seen.set(label, (this.#seen.get(label) ?? 0) + 1);
    const site = `${label} #${this.#seen.get(label)}`;
    const isWrite = kind !== "activity" && kind !== "command";
    const step = isWrite ? ++this.#steps : undefined;
    const fault = this.faults.find(({ at }) => at === site || at === step);
    this.tell({ type: "site", site, kind, fired: fault?.mode });
    if (fault?.mode === "full") this.#writesToRefuse = fault.writes;
    if (fault && fault.mode !== "full") return fault;
    return isWrite && this.#writesToRefuse-- > 0 ? { mode: "full", part: 0.5, ...fault } : undefined;
  }

  freeze(announceAfter) {
    this.isFrozen = true;
    Promise.resolve(announceAfter).then(() => this.tell({ type: "frozen" }));
  }

  tell(message) {
    process.send({ marker: this.marker, ...message });
  }

  /** Waits while the harness does something. */
  async pause(type) {
    const answered = once(process, `answer ${this.marker}`);
    this.tell({ type });
    await answered;
  }
}

process.on("message", (marker) => process.emit(`answer ${marker}`));

for (const [marker, { ids, faults }] of Object.entries(plans)) {
  byMarker.set(marker, new Victim(marker, faults));
  for (const id of ids) byId.set(id, byMarker.get(marker));
}

export const victimMarked = (marker) => byMarker.get(marker);

/** A run's id first shows in its spec, beside the task that holds its marker. */
export function learnFrom(data) {
  const [, id, marker] = String(data).match(/"id":"(\w{14})".*?(\[[0-9a-f]{8}\])/) ?? [];
  if (!byMarker.has(marker)) return;
  byId.set(id, byMarker.get(marker));
  byId.get(id).tell({ type: "id", id });
}

export function victimIn(text) {
  for (const [id] of String(text).matchAll(/\b[0-9a-z]{14}\b/g)) if (byId.has(id)) return byId.get(id);
  return undefined;
}
