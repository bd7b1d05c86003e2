import type { Client } from "../api/client.js";
import type { Delta, RunEvent } from "../runs/events.js";

/** Each call is awaited before the next, and the run does not wait for it. One that throws ends the wait. */
export interface Listeners {
  /** Each thought, a piece at a time as the model writes it. */
  onThought?(text: string, where: { iteration: number }): unknown;
  /** All that happens in the run, from its start. */
  onEvent?(event: RunEvent | Delta): unknown;
  /** Ends the wait, and not the run. */
  signal?: AbortSignal;
}

export interface Following extends Listeners {
  /** The approval that the caller has just answered. It has heard all that came before. */
  answered?: string;
}

/** Sees that the work with this id is being done, and gives `watch` a signal that fires if it cannot be. */
export type Attend = (id: string, watch: (signal?: AbortSignal) => Promise<void>) => Promise<void>;

/** Resolves when a run has ended, or waits for a person. */
export async function follow(
  client: Client,
  id: string,
  { onThought, onEvent, signal, answered }: Following,
): Promise<void> {
  let isNews = answered === undefined;
  let streamed = "";
  for await (const event of client.events(id, { signal })) {
    if (event.type !== "delta" && event.inherited) continue;
    if (event.type === "finished") isNews = true;
    if (!isNews) {
      isNews = event.type === "approval" && event.id === answered;
      continue;
    }
    await onEvent?.(event);
    // Pieces reach only a listener that was there in time, in the process that makes the call.
    const piece = event.type === "delta" && event.phase === "thinking" ? event.text : "";
    const rest =
      event.type === "thought" && event.text.startsWith(streamed) ? event.text.slice(streamed.length) : "";
    streamed = event.type === "thought" || event.type === "retry" ? "" : streamed + piece;
    if (piece || rest) await onThought?.(piece || rest, { iteration: event.iteration });

    if (event.type !== "approval" || event.status !== "pending") continue;
    // The stream starts at the beginning, so the question may be an old one.
    if ((await client.get(id)).pending_approvals.some((approval) => approval.id === event.id)) return;
  }
}
