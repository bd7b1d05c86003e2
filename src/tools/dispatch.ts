import { hasCode, messageOf } from "../errors.js";
import type { ToolCall } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import { Suspension } from "../runs/suspension.js";
import { approve, approveImplied } from "../safety/approval.js";
import type { Call, ImpliedCall } from "../safety/guards/call.js";
import { Denial } from "../safety/guards/denial.js";
import { runHooks, runImpliedHooks } from "../safety/hook.js";
import { parseCall } from "../safety/schema.js";
import { validate } from "../safety/validation.js";
import {
  type CallHandle,
  type Tool,
  type ToolContext,
  ToolError,
  type ToolOutput,
  type Traits,
} from "./tool.js";
import type { Toolbox } from "./toolbox.js";

export interface Dispatched extends ToolOutput {
  failed: boolean;
  duration_ms?: number;
  /** The file or folder that the call worked on, from the root. */
  touched?: string;
}

/** What a model's choice of path can cause. Any other error of the file system is the machine's. */
const PATH_ERRORS = ["EISDIR", "ENOTDIR", "EEXIST", "EACCES", "ENAMETOOLONG", "EILSEQ"];

/**
 * Takes a call through the layers that have no effects, and resolves to the rest of its way to the
 * tool. It rejects with a `Suspension` if a person must decide first, before anything has started.
 */
export async function admit(
  call: ToolCall,
  key: string,
  tools: Toolbox,
  context: ToolContext,
): Promise<() => Promise<Dispatched>> {
  try {
    const { run } = context;
    const { tool, input } = await parseCall(
      call,
      await tools.find(call.tool, run.progress.conventions?.mcp_tools),
      context,
    );
    const subjects = tool.subjects?.(input, run.spec) ?? [];
    const parsed: Call = {
      key,
      tool: tool.name,
      input,
      risks: tool.traits,
      path: tool.path?.(input),
      subjects,
    };
    const implied = await approve(parsed, async () => tool.implies?.(input, context) ?? [], context);
    return async () => {
      const startedAt = performance.now();
      const output = await execute(tool, parsed, implied, context).catch((error) =>
        toFailure(error, call, context),
      );
      return { ...output, duration_ms: Math.round(performance.now() - startedAt) };
    };
  } catch (error) {
    const failure = toFailure(error, call, context);
    return async () => failure;
  }
}

/**
 * For calls that are known only once the tool `by` has run. It throws `Denial` if a rule or a hook stops one. If a
 * rule asks, the run is suspended, and the tool runs again with the answer, which covers only the calls that it listed.
 */
export async function permit(
  calls: readonly ImpliedCall[],
  key: string,
  by: string,
  context: ToolContext,
): Promise<void> {
  approveImplied(calls, key, by, context);
  const objection = await runImpliedHooks(calls, by, context);
  if (objection) throw new Denial("hook", objection);
}

async function execute(
  tool: Tool,
  call: Call,
  implied: readonly ImpliedCall[],
  context: ToolContext,
): Promise<Dispatched> {
  const { input } = call;
  const place = await validate(call, context);
  if (place) await tool.validate?.(place, context);
  const touched = place?.relative ?? implied.findLast(({ kind }) => kind === "write")?.subject;
  const details = { tool_name: tool.name, tool_input: input };
  const { run } = context;
  // A call that waited for a person or a child is under way, and its hooks have had their say.
  const startedKey = `${call.key}:started`;
  if (!run.has(startedKey)) {
    const objection =
      (await runHooks("before_tool", details, context)) ??
      (await runImpliedHooks(implied, tool.name, context));
    if (objection) throw new Denial("hook", objection);
  }

  let output: ToolOutput & Pick<Dispatched, "touched">;
  try {
    output = { ...(await tool.run(input, context, handleFor(call, tool.traits, run))), touched };
  } catch (error) {
    if (error instanceof Suspension) await run.note(startedKey);
    throw error;
  }
  const text = context.secrets.redact(output.text);
  const feedback = await runHooks("after_tool", { ...details, tool_response: text }, context);
  if (!feedback) return { ...output, text, failed: false };
  return {
    ...output,
    text: `${text}\n\nThe call ran, and the operator's hook objects to the result: ${context.secrets.redact(feedback)}`,
    surprise: `a hook objected to ${tool.name}`,
    failed: false,
  };
}

/** Refuses a call that may already have had its effect, unless it is coming back from a suspension. */
function handleFor({ tool, key }: Call, { atMostOnce }: Traits, run: Run): CallHandle {
  const heldKey = `${key}:held`;
  if (atMostOnce && run.has(key) && !run.has(heldKey)) throw new ToolError(atMostOnce);
  return {
    tool,
    key,
    begin: () => run.note(key),
    hold: (state) => run.note(heldKey, state),
    held: run.resultOf(heldKey),
  };
}

function toFailure(error: unknown, call: ToolCall, { emit, checkout, secrets }: ToolContext): Dispatched {
  const reason = secrets.redact(messageOf(error).replaceAll(`${checkout.root}/`, ""));
  if (error instanceof Denial) {
    const { layer, isUnanswered: is_unanswered } = error;
    emit({ type: "denied", call_id: call.call_id, tool: call.tool, layer, reason, is_unanswered });
    return {
      text: `Denied by the ${error.layer} layer: ${reason}`,
      failed: true,
      surprise: `${call.tool} was denied`,
    };
  }
  if (error instanceof ToolError || hasCode(error, ...PATH_ERRORS)) {
    return { text: reason, failed: true, surprise: `${call.tool} failed` };
  }
  throw error;
}
