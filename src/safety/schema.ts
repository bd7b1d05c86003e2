import { check, describeProblem } from "../config/problems.js";
import type { ToolCall } from "../runs/events.js";
import type { RunSpec } from "../runs/spec.js";
import { findTool } from "../tools/registry.js";
import { Denial, type ParsedCall } from "./layer.js";

/** Refuses a call to a tool that the model was not shown, or with input that does not fit. */
export function parseCall(call: ToolCall, key: string, spec: Pick<RunSpec, "tools">): ParsedCall {
  const offered = spec.tools.map(({ name }) => name);
  const tool = offered.includes(call.tool) ? findTool(call.tool) : undefined;
  if (!tool) {
    throw new Denial(
      "schema",
      `This workflow has no tool "${call.tool}". It has: ${offered.join(", ") || "none"}.`,
    );
  }
  const input = check(tool.input, call.input);
  if (!input.ok)
    throw new Denial("schema", `Malformed input for ${tool.name}: ${describeProblem(input.problem)}`);
  return { key, tool, input: input.value };
}
