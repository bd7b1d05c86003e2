import { costByPerson } from "../../jobs/evidence/people.js";
import { describePending } from "../../runs/pending.js";
import { describeFailures, describeProof, failsAsBefore, meets } from "../../runs/proof.js";
import type { RunRecord } from "../../runs/record.js";
import { answerBesideOutput, askedOf, isBranchless } from "../../runs/record-facts.js";
import { describeBranch, describeDelay, describeFallback, describeVerification } from "../../runs/verdict.js";
import { dollars, firstLine } from "../../text.js";
import { howToAnswer } from "./questions.js";
import { table } from "./terminal.js";

const FAILURES_SHOWN = 5;

/** The facts that decide whether to trust a run, in the order that a reader needs them. */
export function describeRecord(record: RunRecord, canFollowUp = false): string {
  const { id, flags, proof, required_grade, output, changed_files } = record;
  const facts: [string, string | null | undefined][] = [
    ["Run", id],
    ["Task", firstLine(record.task, 100)],
    ["Follow-up", record.follow_up && firstLine(record.follow_up, 100)],
    ["Revises", record.stop_reason ? null : record.revision?.branch],
    ["Follows", record.turn?.of],
    ["From", record.from_runs.join(", ")],
    ["By", record.requested_by],
    ["Status", record.stop_reason ? `${record.status} (${record.stop_reason})` : record.status],
    ["", record.cancelled_by && `by ${record.cancelled_by}`],
    ["Delayed", record.delay && describeDelay(record.delay)],
    ["Failures", proof && describeFailures(proof.failures.slice(0, FAILURES_SHOWN))],
    ["Error", record.error],
    ...record.pending_approvals.map((pending): [string, string] => [
      "Waiting",
      `${describePending(pending)}\n${howToAnswer(id, pending)}`,
    ]),
    ["Verified", record.stop_reason && describeVerification(record)],
    ["Proof", proof && describeProof(proof)],
    [
      "Required",
      record.stop_reason &&
        required_grade &&
        `${required_grade}, which is ${meets(required_grade, record) ? "met" : "NOT met"}`,
    ],
    ["Branch", describeBranch(record)],
    ["PR", record.pull_request],
    ["Changed", changed_files.join(", ")],
    [
      "Files",
      isBranchless(record) && changed_files.length > 0
        ? `Save them with: sixphase files ${id} --out FOLDER`
        : null,
    ],
    ["Review", flags.tests_changed.length > 0 ? `tests changed: ${flags.tests_changed.join(", ")}` : null],
    [
      "Review",
      flags.check_definitions_changed.length > 0
        ? `checks changed: ${flags.check_definitions_changed.join(", ")}`
        : null,
    ],
    [
      "Review",
      flags.dependencies_changed.length > 0
        ? `dependencies changed: ${flags.dependencies_changed.join(", ")}`
        : null,
    ],
    ...record.queued_messages.map((text): [string, string] => ["Queued", text]),
    ...record.unread_messages.map((text): [string, string] => ["Unread", text]),
    [
      "Cost",
      `${dollars(record.cost_usd)} in ${record.iterations} iterations (${record.workflow}, ${record.thinking_level})`,
    ],
    [
      "",
      record.stop_reason && record.unconfirmed_cost_usd > 0
        ? `and up to ${dollars(record.unconfirmed_cost_usd)} for interrupted calls`
        : null,
    ],
    [
      "",
      record.assumed_cost_usd
        ? `the shared caps count ${dollars(record.assumed_cost_usd)} for a model with no price`
        : null,
    ],
    ["Sandbox", record.sandbox_seconds ? `${record.sandbox_seconds} s, which Azure bills apart` : null],
    ...record.fallbacks.map((fallback): [string, string] => ["Fallback", describeFallback(fallback)]),
    ...record.notices.map((text): [string, string] => ["Notice", text]),
    ["Answer", answerBesideOutput(record)],
    ["Output", output && JSON.stringify(output, null, 2)],
    ["Summary", record.reasoning_summary],
    ["Next", waysOn(record).join("\n")],
    ["Next", canFollowUp ? `Follow it up with: sixphase revise ${id} "…"` : null],
  ];
  return facts
    .flatMap(([name, value]) =>
      value ? `${name.padEnd(10)}${value.replaceAll("\n", `\n${" ".repeat(10)}`)}` : [],
    )
    .join("\n");
}

/** A record's own words hold for every client, so they name no command. */
function waysOn(record: RunRecord): string[] {
  const { id, status, stop_reason, shared_cap, revision, commit, changed_files, proof, batch_id, trial } =
    record;
  if (batch_id || trial || record.parent_id) return [];
  const isUnpushed = changed_files.length > 0 && !commit && !isBranchless(record);
  const carryOn = revision || record.turn ? `sixphase revise ${id} "…"` : `sixphase fork ${id}`;
  return [
    isUnpushed && `Get the change with: sixphase diff ${id}`,
    isUnpushed && revision && status === "failed" && `Carry on from it with: ${carryOn}`,
    stop_reason === "budget" && !shared_cap && `Go on under a higher cap with: ${carryOn} --max-cost DOLLARS`,
    proof && failsAsBefore(proof) && "For one run, --known-failures accepts the tests that already fail.",
  ].filter((way) => typeof way === "string");
}

export function describeList(records: readonly RunRecord[]): string {
  const rows = records.map((record) => [
    record.id,
    record.status === "failed"
      ? `failed (${record.stop_reason})`
      : `${record.status}${record.delay ? " (delayed)" : ""}`,
    `${record.verified === null ? "-" : record.verified ? "yes" : "no"}${record.proof ? ` (${record.proof.grade})` : ""}`,
    dollars(record.cost_usd),
    `${record.created_at.slice(0, 16).replace("T", " ")}Z`,
    firstLine(record.requested_by ?? "-", 30),
    firstLine(askedOf(record), 60),
  ]);
  const delays = records.flatMap(({ id, delay }) =>
    delay ? `${id} is delayed ${describeDelay(delay)}` : [],
  );
  const people = costByPerson(records);
  const totals =
    people.length > 1
      ? [
          `\nThese runs cost: ${people.map(({ name, cost_usd }) => `${name ?? "not recorded"} ${dollars(cost_usd)}`).join(", ")}`,
        ]
      : [];
  return [
    table([["ID", "STATUS", "VERIFIED", "COST", "STARTED", "BY", "TASK"], ...rows]),
    ...delays,
    ...totals,
  ].join("\n");
}
