import type Anthropic from "@anthropic-ai/sdk";
import { serverOf } from "../config/rules.js";
import { shownSchemaOf } from "../config/shown-schema.js";
import type { Workflow } from "../config/workflows.js";
import type { McpTool } from "../runs/events.js";
import type { RunSpec } from "../runs/spec.js";
import { MCP_TRAITS, mcpTool } from "./mcp-tool.js";
import type { Tool, Traits } from "./tool.js";

/** An unknown tool is refused without touching anything. */
const HARMLESS: Traits = { scheduling: "parallel" };

/** The tools that this service's runs can have. */
export class Toolbox {
  constructor(private readonly tools: readonly Tool[]) {}

  /** Of all the tools, or of those with a trait. */
  names(trait?: keyof Traits): string[] {
    return this.tools.filter(({ traits }) => !trait || traits[trait]).map(({ name }) => name);
  }

  /** `listed` are the tools of the run's MCP servers. */
  async find(name: string, listed: readonly McpTool[] = []): Promise<Tool | undefined> {
    const external = listed.find((tool) => tool.name === name);
    return external ? mcpTool(external) : this.#own(name);
  }

  traitsOf(name: string): Traits {
    return serverOf(name) ? MCP_TRAITS : (this.#own(name)?.traits ?? HARMLESS);
  }

  permits(workflow: Workflow, name: string): boolean {
    return this.#own(name)?.permitted(workflow) ?? false;
  }

  /** The tools that a workflow permits, as the model sees them. */
  definitions(workflow: Workflow, place: Pick<RunSpec, "source" | "profile">): Anthropic.Tool[] {
    return this.tools
      .filter((tool) => tool.isOfUse?.(place) ?? true)
      .filter(
        (tool) => tool.permitted(workflow) && (workflow.mode !== "single_shot" || tool.traits.inSingleShot),
      )
      .map(({ name, description, describe, input }) => ({
        name,
        description: describe ? `${description} ${describe(workflow)}` : description,
        input_schema: { ...shownSchemaOf(input), type: "object" },
      }));
  }

  #own(name: string): Tool | undefined {
    return this.tools.find((tool) => tool.name === name);
  }
}
