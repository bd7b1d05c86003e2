import { STATUS_CODES } from "node:http";
import type { UserError } from "../errors.js";

/** An RFC 9457 problem document. */
export function problem(
  status: number,
  detail: string,
  parts?: Pick<UserError, "reason" | "field">,
): { status: number; headers: Record<string, string>; body: string } {
  const more = parts && parts.reason !== detail && { reason: parts.reason, field: parts.field };
  const body = JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, detail, ...more });
  return { status, headers: { "content-type": "application/problem+json" }, body };
}
