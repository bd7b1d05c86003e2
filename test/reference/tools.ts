import type { Workflow } from "../../src/config/workflows.js";
import { MOST_CHARACTERS } from "../../src/tools/cut.js";
import { TOOLS } from "../../src/tools/registry.js";
import type { Tool, Traits } from "../../src/tools/tool.js";
import { fieldTable, jsonSchemaOf, type Schema } from "./fields.js";
import { type Blocks, code, codes, described, link, page, table } from "./markdown.js";

const SCHEDULING: Record<Traits["scheduling"], string> = {
  parallel: "In parallel",
  sequential: "In order",
  alone: "Alone",
};

export function toolsPage(workflows: readonly Workflow[]): string {
  const rows = TOOLS.map(({ name, reference, traits }) => [
    link(name, code(name)),
    described(reference?.needs, `What ${name} needs`),
    reference?.matches ?? "",
    SCHEDULING[traits.scheduling],
  ]);
  return page("Tools", "the tools in `src/tools/`", [
    "The model sees only the tools that its [workflow](configuration.md#workflowsyaml) permits, and a call to any other is refused. " +
      "An MCP server's tool is named `mcp__SERVER__TOOL`, runs alone, and asks unless a rule allows it.",
    table(["Tool", "Needs", "A rule's pattern matches", "Calls in one reply run"], rows),
    `A result of over ${MOST_CHARACTERS.toLocaleString("en")} characters, or less under a small \`context_budget\`, is cut to a head and a tail, ` +
      "with the `read_file` call that reads the rest. No path can leave the checkout, enter `.git` or name a protected file. " +
      "Each quotation below is what the model is told.",
    TOOLS.map((tool) => toolSection(tool, workflows)),
  ]);
}

function toolSection(tool: Tool, workflows: readonly Workflow[]): Blocks {
  const { name, description, reference, traits } = tool;
  const input = jsonSchemaOf(tool.input);
  for (const [field, schema] of Object.entries((input.properties ?? {}) as Record<string, Schema>))
    schema.description = reference?.input?.[field] ?? schema.description?.replace(/"[^"]*\*[^"]*"/g, code);
  const having = workflows.filter((workflow) => tool.permitted(workflow)).map((workflow) => workflow.name);
  return [
    `## ${name}`,
    `> ${described(description, name)}`,
    reference?.notes,
    fieldTable(name, input, { kind: "input" }),
    `Shipped workflows that have it: ${codes(having) || "none"}.${traits.inSingleShot ? " A single-shot run can use it." : ""}`,
  ];
}
