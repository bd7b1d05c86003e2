import type { RunRecord } from "./record.js";

export type Verdict = "succeeded" | "failed" | "infrastructure" | "stopped";

/** Only a `failed` run says something about the agent's reasoning. People and guardrails make `stopped` ones. */
export function verdictOn({ stop_reason, shared_cap }: RunRecord): Verdict {
  if (stop_reason === "answered") return "succeeded";
  if (stop_reason === "model_error" || stop_reason === "workspace_error" || shared_cap)
    return "infrastructure";
  return ["max_iterations", "stuck", "blocked", "checks_failed", "budget"].includes(stop_reason ?? "")
    ? "failed"
    : "stopped";
}
