import type { Layer } from "../runs/events.js";
import type { Tool } from "../tools/tool.js";

/** A layer's refusal. It is recorded, and reaches the model as a tool error. */
export class Denial extends Error {
  constructor(
    readonly layer: Layer,
    reason: string,
  ) {
    super(reason);
  }
}

/** A call that the schema layer has matched to a permitted tool and parsed. */
export interface ParsedCall {
  /** Names this one call among all of the run's, whatever id the model gave it. */
  key: string;
  tool: Tool;
  input: unknown;
}
