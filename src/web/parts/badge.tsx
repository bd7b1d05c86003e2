import type { ComponentChildren, JSX } from "preact";
import type { EvaluationRecord } from "../../jobs/evaluations/record.js";
import type { Proof } from "../../runs/proof.js";
import type { RunRecord } from "../../runs/record.js";
import { words } from "./format.js";

export type Tone = "good" | "bad" | "warn" | "busy" | "neutral";

type Status = (RunRecord | EvaluationRecord)["status"];

const STATUS_TONES: Record<Status, Tone> = {
  queued: "neutral",
  running: "busy",
  waiting: "warn",
  completed: "good",
  failed: "bad",
  stopped: "warn",
  cancelled: "neutral",
};

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StatusBadge({ status }: { status: Status }): JSX.Element {
  return <Badge tone={STATUS_TONES[status]}>{status}</Badge>;
}

const GRADE_TONES: Record<Proof["grade"], Tone> = {
  proven: "good",
  unproven: "neutral",
  weakened: "warn",
  failed: "bad",
};

export function GradeBadge({ proof: { grade } }: { proof: Proof }): JSX.Element {
  return <Badge tone={GRADE_TONES[grade]}>{grade}</Badge>;
}

/** "Completed" says only that the agent answered, so this always stands beside it. */
export function VerdictBadge({ run }: { run: RunRecord }): JSX.Element | null {
  const { status, stop_reason, verified, proof, changed_files, repo } = run;
  const grade = proof && `, ${proof.grade}`;
  if (!stop_reason) return null;
  if (status === "failed") return <Badge tone="neutral">{words(stop_reason)}</Badge>;
  if (verified) return <Badge tone="good">✓ verified{grade}</Badge>;
  if (verified === null && changed_files.length === 0)
    return <Badge tone="neutral">{repo ? "no changes" : "not checked"}</Badge>;
  return <Badge tone="warn">not verified{grade}</Badge>;
}

/** A run is green only if nothing speaks against it, and blue only while it is getting on. */
export function RunBadges({ run }: { run: RunRecord }): JSX.Element {
  const { status, delay, verified, changed_files } = run;
  const isInDoubt = status === "completed" && (verified === false || (!verified && changed_files.length > 0));
  return (
    <>
      {delay ? (
        <Badge tone="warn">delayed</Badge>
      ) : (
        <Badge tone={isInDoubt ? "neutral" : STATUS_TONES[status]}>{status}</Badge>
      )}
      <VerdictBadge run={run} />
    </>
  );
}
