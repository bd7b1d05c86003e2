import { hasCode, messageOf } from "../errors.js";
import { Denial } from "../guards/denial.js";
import type { ToolCall } from "../runs/events.js";
import { type ImpliedCall, type ToolContext, ToolError, type ToolOutput } from "../tools/tool.js";
import { approve, approveImplied } from "./approval.js";
import { runHooks, runImpliedHooks } from "./hook.js";
import type { ParsedCall } from "./parsed-call.js";
import { parseCall } from "./schema.js";
import { validate } from "./validation.js";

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
 * tool. It rejects with `NeedsAnswer` if a person must decide first, before anything has started.
 */
export async function admit(
  call: ToolCall,
  key: string,
  context: ToolContext,
): Promise<() => Promise<Dispatched>> {
  try {
    const parsed = await parseCall(call, key, context.run);
    const implied = await approve(parsed, context);
    return async () => {
      const startedAt = performance.now();
      const output = await execute(parsed, implied, context).catch((error) =>
        toFailure(error, call, context),
      );
      return { ...output, duration_ms: Math.round(performance.now() - startedAt) };
    };
  } catch (error) {
    const failure = toFailure(error, call, context);
    return async () => failure;
  }
}

/** Takes calls that a tool has turned out to imply through the layers that are the operator's. */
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
  call: ParsedCall,
  implied: readonly ImpliedCall[],
  context: ToolContext,
): Promise<Dispatched> {
  const { tool, input, key } = call;
  const touched =
    (await validate(call, context)) ?? implied.findLast(({ kind }) => kind === "write")?.subject;
  const details = { tool_name: tool.name, tool_input: input };
  const objection =
    (await runHooks("before_tool", details, context)) ?? (await runImpliedHooks(implied, tool.name, context));
  if (objection) throw new Denial("hook", objection);

  const output = { ...(await tool.run(input, context, key)), touched };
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

function toFailure(error: unknown, call: ToolCall, { emit, checkout, secrets }: ToolContext): Dispatched {
  const reason = secrets.redact(messageOf(error).replaceAll(`${checkout.root}/`, ""));
  if (error instanceof Denial) {
    emit({ type: "denied", call_id: call.call_id, tool: call.tool, layer: error.layer, reason });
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
