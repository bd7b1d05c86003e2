import type { RunRecord } from "./record.js";

export type Verdict = "succeeded" | "failed" | "infrastructure" | "stopped";

/** Only a `failed` run says something about the agent's reasoning. People and guardrails make `stopped` ones. */
export function verdictOn({ stop_reason, shared_cap, in_outage }: RunRecord): Verdict {
  if (stop_reason === "answered") return "succeeded";
  if (stop_reason === "model_error" || stop_reason === "workspace_error" || shared_cap || in_outage)
    return "infrastructure";
  return ["max_iterations", "stuck", "blocked", "checks_failed", "budget"].includes(stop_reason ?? "")
    ? "failed"
    : "stopped";
}

export function describeVerification({
  verified,
  validated,
  proof,
  checks,
  changed_files,
}: RunRecord): string {
  if (validated === false) return "NO, the program's validator has not accepted an answer";
  if (validated && verified && !proof) return "yes, the program's validator accepted the answer";
  if (proof?.grade === "weakened") return "NO, the checks pass only because they were weakened";
  if (verified)
    return checks.length > 0 ? `yes, Sixphase ran: ${checks.join(", ")}` : "yes, by Sixphase's own check";
  // The agent's own run of a check may have passed, and counts for nothing.
  if (verified === false)
    return proof
      ? "NO, the checks have not passed for Sixphase, in a clean checkout"
      : "NO, the run ended before Sixphase had seen the checks pass on these files";
  return changed_files.length === 0
    ? "nothing to verify: no file was changed"
    : "no, there are no checks to run";
}

/** Null if the run has no branch. */
export function describeBranch({
  branch,
  commit,
  revision,
}: Pick<RunRecord, "branch" | "commit" | "revision">): string | null {
  if (!branch || !revision) return branch;
  return commit ? `${branch}, now at ${commit.slice(0, 10)}` : `${branch}, unchanged`;
}

export function describeDelay({ reason, since }: NonNullable<RunRecord["delay"]>): string {
  return `since ${since.slice(0, 19).replace("T", " ")}Z: ${reason}`;
}

export function describeFallback({
  model,
  provider,
  in_place_of,
  cause,
  calls,
}: RunRecord["fallbacks"][number]): string {
  const because = cause === "outage" ? "was unavailable" : "refused";
  return `${model} on ${provider} answered ${calls} ${calls === 1 ? "call" : "calls"} in place of ${in_place_of}, which ${because}.`;
}
