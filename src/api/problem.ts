import { STATUS_CODES } from "node:http";

/** An RFC 9457 problem document. */
export function problem(
  status: number,
  detail: string,
): { status: number; headers: Record<string, string>; body: string } {
  const body = JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, detail });
  return { status, headers: { "content-type": "application/problem+json" }, body };
}
