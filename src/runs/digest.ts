import { firstLine } from "../text.js";
import { isStory, type RunEvent, type StoryEvent } from "./events.js";

/** A line for each event that a reader outside the conversation needs: the critique, or the summary. */
export function digest(events: readonly RunEvent[]): string[] {
  const calls = new Map<string, string>();
  const lineFor = (event: StoryEvent): string | [] => {
    switch (event.type) {
      case "message":
        return `The user wrote: ${event.text}`;
      case "tool_call":
        calls.set(event.call_id, `${event.tool} ${firstLine(JSON.stringify(event.input), 200)}`);
        return [];
      case "tool_result": {
        const result = `${event.is_error ? "ERROR " : ""}${firstLine(event.output, 160)}`;
        return `${event.iteration}. ${calls.get(event.call_id) ?? event.tool} -> ${result}`;
      }
      case "verification":
        return `${event.iteration}. The agent answered, and the checks ${event.passed ? "passed" : "failed"}.${event.proof ? ` The grade is ${event.proof.grade}.` : ""}`;
      case "validation": {
        const verdict =
          event.problem === undefined ? "accepted it" : `rejected it: ${firstLine(event.problem, 160)}`;
        return `${event.iteration}. The agent answered, and the program ${verdict}.`;
      }
      case "thought":
      case "critique":
      case "reply":
      case "finished":
        return [];
    }
  };
  return events.filter(isStory).flatMap(lineFor);
}
