import type { JSX } from "preact";
import { descentOf } from "../../runs/descent.js";
import type { RunRecord } from "../../runs/record.js";
import { askedOf } from "../../runs/record-facts.js";
import { firstLine } from "../../text.js";
import { RunBadges } from "../parts/badge.js";
import { DelayNote } from "../parts/delay.js";
import { counted, repoName } from "../parts/format.js";
import { Row } from "../parts/listing.js";
import { RELATION_NAMES } from "../run/family.js";
import { gistOf } from "../run/tool-input.js";
import { runLink } from "../state/address.js";

export function RunRow({ run }: { run: RunRecord }): JSX.Element {
  const [pending] = run.pending_approvals;
  const relation = descentOf(run)?.relation;
  const details = [
    relation && RELATION_NAMES[relation],
    run.batch_id && "Feature batch",
    run.trial?.kind === "evaluation" && "Evaluation",
    repoName(run.repo) || "no repository",
    run.requested_by && `by ${run.requested_by}`,
    run.is_gate ? "checks only" : `${run.workflow} · ${run.thinking_level}`,
    run.phase
      ? `iteration ${run.iterations}, ${run.phase}`
      : !run.is_gate && counted(run.iterations, "iteration"),
  ];
  return (
    <Row
      record={run}
      href={runLink(run.id)}
      title={firstLine(askedOf(run), 200)}
      details={details.filter(Boolean).join(" · ")}
      badges={<RunBadges run={run} />}
    >
      {run.delay && (
        <p class="small asks">
          <DelayNote delay={run.delay} />
        </p>
      )}
      {pending && (
        <p class="small asks">
          {pending.tool === "ask_user" ? "Asks" : `Approve ${pending.tool}`}: {gistOf(pending.input)}
        </p>
      )}
    </Row>
  );
}
