import type { CallToolResult } from "@modelcontextprotocol/client";
import type { McpTool } from "../runs/events.js";
import { requireNoSecret } from "../safety/validation.js";
import { clip } from "../text.js";
import { McpFailure } from "./mcp/failure.js";
import { compileInput } from "./mcp/input-schema.js";
import { CHECK_FIRST, defineTool, type Tool, ToolError, type Traits } from "./tool.js";

const MOST_CHARACTERS = 2 * 1024 * 1024;

/** A server's word that a tool only reads is not taken, and no checkpoint undoes what it did. */
export const MCP_TRAITS: Traits = {
  scheduling: "alone",
  mutating: true,
  needsRule: "whole",
  atMostOnce: `Sixphase was interrupted while it waited for the server. ${CHECK_FIRST}`,
};

/** A server's tool, as one that the layers can take like any other. */
export async function mcpTool({ name, server, own_name, description, input_schema }: McpTool): Promise<Tool> {
  return defineTool({
    name,
    description,
    input: await compileInput(input_schema),
    traits: MCP_TRAITS,
    permitted: ({ mcp_servers = [] }) => mcp_servers.includes(server),
    subjects: (input) => [JSON.stringify(input)],

    async run(input, { run, checkout, mcp, secrets, signal }, { key, begin }) {
      requireNoSecret(input, secrets);
      const result = await mcp
        .use(run.spec, server, { tag: checkout.history.tag, signal }, async (connection) => {
          await begin();
          return connection.call(own_name, input, signal);
        })
        .catch((error) => {
          if (!(error instanceof McpFailure)) throw error;
          throw new ToolError(`${error.message}\n${run.has(key) ? CHECK_FIRST : "The call was not made."}`);
        });
      const text = clip(textOf(result), MOST_CHARACTERS);
      if (result.isError) throw new ToolError(text);
      return { text };
    },
  });
}

function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return `[A link to ${block.uri}: ${block.name}]`;
    if (block.type === "resource" && "text" in block.resource)
      return `[${block.resource.uri}]\n${block.resource.text}`;
    return `[Left out: ${block.type} content that is not text.]`;
  });
  // A server that gives both repeats the one in the other.
  if (structuredContent !== undefined && !content.some(({ type }) => type === "text"))
    parts.push(JSON.stringify(structuredContent, null, 1));
  return parts.join("\n") || "The tool gave no output.";
}
