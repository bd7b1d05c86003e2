import { hasCode, messageOf } from "../errors.js";
import type { ToolCall } from "../runs/events.js";
import { type ToolContext, ToolError, type ToolOutput } from "../tools/tool.js";
import { approve } from "./approval.js";
import { Denial } from "./layer.js";
import { parseCall } from "./schema.js";
import { validate } from "./validation.js";

export interface Dispatched extends ToolOutput {
  failed: boolean;
}

/** What a model's choice of path can cause. Any other error of the file system is the machine's. */
const PATH_ERRORS = ["EISDIR", "ENOTDIR", "EEXIST", "EACCES", "ENAMETOOLONG", "EILSEQ"];

/** Takes one call through the safety layers to its tool. */
export async function dispatch(call: ToolCall, context: ToolContext): Promise<Dispatched> {
  try {
    const parsed = parseCall(call, context.run.spec);
    await approve(parsed, context);
    await validate(parsed, context);
    return { ...(await parsed.tool.run(parsed.input, context)), failed: false };
  } catch (error) {
    if (error instanceof Denial) {
      const { layer, message: reason } = error;
      context.emit({ type: "denied", call_id: call.call_id, tool: call.tool, layer, reason });
      return {
        text: `Denied by the ${layer} layer: ${reason}`,
        failed: true,
        surprise: `${call.tool} was denied`,
      };
    }
    if (!(error instanceof ToolError || hasCode(error, ...PATH_ERRORS))) throw error;
    const text = messageOf(error).replaceAll(`${context.checkout.root}/`, "");
    return { text, failed: true, surprise: `${call.tool} failed` };
  }
}
