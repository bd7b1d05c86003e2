import type { z } from "zod";
import { checkAsync, describeProblem } from "../config/problems.js";
import type { Workflow } from "../config/workflows.js";
import type { ToolCall } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import { TimeIsUp, unlessAborted } from "../system/time-limit.js";
import { Denial } from "./guards/denial.js";

interface Callable {
  input: z.ZodType;
  timeoutSeconds?: number;
  permitted(workflow: Workflow): boolean;
}

/** Refuses a call to a tool that the model was not shown or that a skill has ruled out, or with input that does not fit. */
export async function parseCall<Found extends Callable>(
  call: ToolCall,
  tool: Found | undefined,
  { run, signal }: { run: Run; signal: AbortSignal },
): Promise<{ tool: Found; input: unknown }> {
  const offered = run.transcript.tools.map(({ name }) => name);
  if (!tool || !offered.includes(call.tool)) {
    throw new Denial(
      "schema",
      `This workflow has no tool "${call.tool}". It has: ${offered.join(", ") || "none"}.`,
    );
  }
  // The list that the model is shown stays as it was, which keeps the cache warm.
  if (!tool.permitted(run.workflow))
    throw new Denial("schema", `A loaded skill's permissions rule out ${call.tool} for the rest of the run.`);
  // A program's schema may ask a database.
  const seconds = tool.timeoutSeconds ?? run.spec.workflow.command_timeout_seconds;
  const input = await unlessAborted(signal, seconds, () => checkAsync(tool.input, call.input)).catch(
    (error) => {
      throw error instanceof TimeIsUp
        ? new Denial("schema", `The input could not be checked. ${error.message}.`)
        : error;
    },
  );
  if (!input.ok)
    throw new Denial("schema", `Malformed input for ${call.tool}: ${describeProblem(input.problem)}`);
  return { tool, input: input.value };
}
