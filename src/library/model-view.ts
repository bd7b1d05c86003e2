import type { ContentBlockParam, MessageCreateParamsBase } from "@anthropic-ai/sdk/resources/messages";
import type { FinishedCall } from "../runs/answer-check.js";

/** A request to the model, in the terms that a test would ask about it. */
export interface ModelView {
  workflow: string;
  iteration: number;
  /** The names of the tools that it is offered. */
  tools: string[];
  /** The task, and each message since. */
  messages: string[];
  /** Its calls so far. */
  results: FinishedCall[];
  /** The system prompt and all that it has been told, with Sixphase's notes and the attachments. */
  text: string;
}

export function viewOf(
  { system = "", tools = [], messages }: MessageCreateParamsBase,
  headers: Headers,
): ModelView {
  const blocksOf = (role: string): ContentBlockParam[] =>
    messages.flatMap((message) =>
      message.role === role && Array.isArray(message.content) ? message.content : [],
    );
  const told = blocksOf("user");
  const calls = new Map(
    blocksOf("assistant").flatMap((block) => (block.type === "tool_use" ? [[block.id, block]] : [])),
  );
  return {
    workflow: headers.get("x-sixphase-workflow") ?? "",
    iteration: Number(headers.get("x-sixphase-iteration")),
    tools: tools.flatMap((tool) => ("name" in tool ? tool.name : [])),
    messages: told.flatMap(
      (block) =>
        (block.type === "text" && /^<(task|user_message)>\n(.*?)\n<\/\1>/s.exec(block.text)?.[2]) || [],
    ),
    results: told.flatMap((block) => {
      if (block.type !== "tool_result") return [];
      const { name: tool = "", input } = calls.get(block.tool_use_id) ?? {};
      const output = textOf(block).replace(/^<tool_output.*\n|\n<\/tool_output>$/g, "");
      return { tool, input, output, is_error: block.is_error === true };
    }),
    text: [system, ...told].map(textOf).join("\n"),
  };
}

function textOf(part: unknown): string {
  if (Array.isArray(part)) return part.map(textOf).join("");
  if (typeof part === "string") return part;
  const { text, content } = Object(part);
  return text ?? (content ? textOf(content) : "");
}
