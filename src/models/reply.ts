import type { ContentBlockParam, Message } from "@anthropic-ai/sdk/resources/messages";
import type { z } from "zod";

export function textOf({ content }: Message): string {
  return content
    .flatMap((block) => (block.type === "text" ? block.text : []))
    .join("\n\n")
    .trim();
}

export function thinkingSummaryOf({ content }: Message): string | undefined {
  const summaries = content.flatMap((block) => (block.type === "thinking" ? block.thinking : []));
  return summaries.join("\n\n").trim() || undefined;
}

/** The reply's blocks as they go back in later requests. The API rejects blank text. */
export function contentOf({ content }: Message): ContentBlockParam[] {
  return content.flatMap((block): ContentBlockParam[] => {
    switch (block.type) {
      case "text":
        return block.text.trim() ? [{ type: "text", text: block.text }] : [];
      case "tool_use":
        return [{ type: "tool_use", id: block.id, name: block.name, input: block.input }];
      case "thinking":
      case "redacted_thinking":
        return [block];
      default:
        return [];
    }
  });
}

/** Reads the JSON object in a reply, even if the model put a code fence or a sentence around it. */
export function parseJsonReply<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)));
  } catch {
    return undefined;
  }
}

export function describeRefusal({ stop_details: details }: Message): string {
  const category = details?.category ? ` (${details.category})` : "";
  return `The model refused the request${category}. ${details?.explanation ?? ""}`.trim();
}
