// What a reader outside a run's conversation is told of it.

import { type EventOf, isStory, type StoryEvent } from "../../runs/events.js";
import type { Run } from "../../runs/run.js";

/** The only notes in it are those that send an answer back for its shape. */
export type Told = StoryEvent | EventOf<"note">;

export function storyOf({ events }: Run): Told[] {
  return events.filter(
    (event): event is Told => isStory(event) || (event.type === "note" && event.about === "output"),
  );
}
