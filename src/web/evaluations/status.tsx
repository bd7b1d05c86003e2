import type { JSX } from "preact";
import type { EvaluationRecord } from "../../jobs/evaluations/record.js";
import { describeStatus, trialsLeft } from "../../jobs/evaluations/wording.js";
import { Badge, StatusBadge } from "../parts/badge.js";

/** Green only if every trial has a result. */
export function Status(evaluation: Pick<EvaluationRecord, "status" | "results" | "delay">): JSX.Element {
  const { status, delay } = evaluation;
  if (status === "completed" && trialsLeft(evaluation) > 0)
    return <Badge tone="warn">{describeStatus(evaluation)}</Badge>;
  return (
    <>
      <StatusBadge status={status} />
      {delay && <Badge tone="warn">delayed</Badge>}
    </>
  );
}
