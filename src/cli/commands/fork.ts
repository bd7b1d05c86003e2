import type { ThinkingLevel } from "../../config/variants.js";
import { connect } from "../terminal/connection.js";
import { followNew } from "../terminal/follow.js";

export interface ForkOptions {
  iteration?: number;
  message?: string;
  thinking?: ThinkingLevel;
  maxCost?: number;
  json?: boolean;
}

export async function fork(id: string, text: string | undefined, options: ForkOptions): Promise<number> {
  const connection = await connect();
  const { iteration, message = text, thinking: thinking_level, maxCost: max_cost_usd } = options;
  const started = await connection.client.fork(id, { iteration, message, thinking_level, max_cost_usd });
  return followNew(connection, started.id, options);
}
