import type { TRAJECTORY_FORMATS } from "../../config/choices.js";
import type { Prompts } from "../../config/prompts.js";
import { showAttachment } from "../../runs/attachments.js";
import { isTold, type RunEvent } from "../../runs/events.js";
import { recordOf } from "../../runs/record.js";
import type { Run } from "../../runs/run.js";
import { firstTaskOf } from "../../runs/spec.js";
import { storyOf, type Told } from "./story.js";

export type TrajectoryFormat = (typeof TRAJECTORY_FORMATS)[number];

interface FunctionCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

type ChatMessage =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string; tool_calls?: FunctionCall[] }
  | { role: "tool"; tool_call_id: string; content: string };

/** A whole run for training or reading, with the turns before it, and as if it had never been compacted. */
export function trajectoryOf(run: Run, format: TrajectoryFormat): object {
  const { id, workflow, variant, status, stop_reason, verified, output, turn, cost_usd, created_at } =
    recordOf(run);
  const metadata = {
    id,
    workflow,
    variant,
    status,
    stop_reason,
    verified,
    output,
    turn,
    cost_usd,
    created_at,
  };
  const messages = conversationOf(run);
  const attached = (run.spec.attachments ?? []).flatMap((one) => line("Attachment", showAttachment(one)));
  if (format === "react")
    return {
      text: [`Task: ${firstTaskOf(run.spec)}`, ...attached, ...storyOf(run).flatMap(asReact)].join("\n"),
      metadata,
    };
  const tools = run.transcript.tools.map(({ name, description, input_schema }) => ({
    type: "function",
    function: { name, description, parameters: input_schema },
  }));
  const { output_schema } = run.spec.workflow;
  return { messages, tools, metadata: { ...metadata, output_schema } };
}

/** OpenAI's chat form. An iteration's last plan is the start of its reply, and the cues that asked for them are left out. */
function conversationOf({ spec, events }: Run): ChatMessage[] {
  const messages: ChatMessage[] = [
    { role: "system", content: spec.prompts.system },
    { role: "user", content: [spec.opening, ...(spec.attachments ?? []).map(showAttachment)].join("\n\n") },
  ];
  const answered = new Set(events.flatMap((event) => (event.type === "tool_result" ? event.call_id : [])));
  let plan = "";
  for (const event of events) {
    const last = messages.at(-1);
    const told = toldIn(event, spec.prompts.cues);
    if (told && last?.role === "user") last.content += `\n\n${told}`;
    else if (told) messages.push({ role: "user", content: told });
    else if (event.type === "thought") plan = event.text;
    else if (event.type === "tool_result") {
      // Results must follow their calls directly, so they go before a skill that one of those loaded.
      const place = messages.findLastIndex(({ role }) => role !== "user") + 1;
      messages.splice(place, 0, { role: "tool", tool_call_id: event.call_id, content: event.output });
    } else if (event.type === "reply") {
      messages.push({ role: "assistant", content: [plan, event.text].filter(Boolean).join("\n\n") });
      plan = "";
    } else if (event.type === "tool_call" && last?.role === "assistant" && answered.has(event.call_id)) {
      const call = { name: event.tool, arguments: JSON.stringify(event.input) };
      last.tool_calls = [...(last.tool_calls ?? []), { id: event.call_id, type: "function", function: call }];
    }
  }
  return messages.filter((message) => message.role !== "assistant" || message.content || message.tool_calls);
}

/** What the model was told, by a person or by Sixphase. */
function toldIn(event: RunEvent, cues: Prompts["cues"]): string | undefined {
  if (event.type === "verification")
    return event.passed ? undefined : `${cues.checks_failed}\n${event.output ?? ""}`;
  if (event.type === "validation") return event.problem && `${cues.rejected_answer}\n${event.problem}`;
  return isTold(event) ? event.text : undefined;
}

/** Later lines are indented, so that no tool's output can pass for a step. */
function line(label: string, text: string): string[] {
  return text ? [`${label}: ${text.trim().replaceAll("\n", "\n  ")}`] : [];
}

function asReact(event: Told): string[] {
  switch (event.type) {
    case "message":
      return line("User", event.text);
    case "thought":
      return line("Thought", event.text);
    case "critique":
      return line("Critique", [event.verdict, ...event.gaps].join("\n"));
    case "reply":
      return line(event.final ? "Final Answer" : "Thought", event.text);
    case "tool_call":
      return line("Action", `${event.tool}(${JSON.stringify(event.input)})`);
    case "tool_result":
      return line("Observation", event.output);
    case "verification":
      return line("Observation", event.passed ? "The checks passed." : `The checks failed.\n${event.output}`);
    case "validation":
      return line(
        "Observation",
        event.problem ? `The answer was rejected.\n${event.problem}` : "The answer was accepted.",
      );
    case "note":
      return line("Observation", event.text);
    case "finished":
      return [];
  }
}
