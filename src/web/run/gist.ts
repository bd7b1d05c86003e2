// What a folded iteration says of itself.

import type { RunEvent } from "../../runs/events.js";
import { firstLine } from "../../text.js";
import type { Tone } from "../parts/badge.js";
import { firstWords } from "../parts/markdown.js";
import type { Iteration } from "./timeline.js";
import { gistOf } from "./tool-input.js";

interface Mark {
  label: string;
  tone: Tone;
}

const eventsOf = ({ stretches }: Iteration): RunEvent[] => stretches.flatMap(({ events }) => events);

export function headlineOf(iteration: Iteration): string {
  const parts = eventsOf(iteration).flatMap((event) => {
    if (event.type === "tool_call") return `${event.tool} ${gistOf(event.input)}`.trim();
    if (event.type === "reply" && event.final) return firstWords(event.text);
    return event.type === "message" && iteration.isHandover ? firstLine(event.text, 160) : [];
  });
  return firstLine(parts.join(", "), 200);
}

/** Whatever changed the run's course, each kind once. */
export function marksOf(iteration: Iteration): Mark[] {
  const marks = eventsOf(iteration).flatMap((event) => markOf(event) || []);
  return [...new Map(marks.map((mark) => [mark.label, mark])).values()];
}

function markOf(event: RunEvent): Mark | false {
  if (event.type === "compaction") return { label: "compacted", tone: "neutral" };
  if (event.type === "message") return { label: "message", tone: "busy" };
  if (event.type === "denied") return { label: "denied", tone: "bad" };
  if (event.type === "critique") return event.verdict === "revise" && { label: "plan revised", tone: "warn" };
  if (event.type === "approval") return { label: "asked a person", tone: "warn" };
  if (event.type === "retry" || event.type === "stalled") return { label: "delayed", tone: "warn" };
  if (event.type === "model_fallback") return { label: "other model", tone: "warn" };
  if (event.type === "validation") return event.problem !== undefined && { label: "sent back", tone: "bad" };
  return event.type === "verification" && !event.passed && { label: "not verified", tone: "bad" };
}
