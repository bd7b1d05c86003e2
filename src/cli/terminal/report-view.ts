import type { Label } from "../../jobs/evidence/labels.js";
import type { Comparison, Report, WorkflowReport } from "../../jobs/evidence/report-schema.js";
import { dollars, firstLine } from "../../text.js";

const LABELS_SHOWN = 20;

export function describeReport({ workflows, people = [], shadows, labels }: Report): string {
  if (workflows.length === 0) return "There are no finished runs to report on.";
  return [
    ...workflows.map(describeWorkflow),
    ...describePeople(people),
    ...shadows.map(describeComparison),
    ...describeLabels(labels),
  ].join("\n\n");
}

function describeWorkflow(report: WorkflowReport): string {
  const { workflow, runs, succeeded, classes, unlabelled, critiques, cost_per_success_usd } = report;
  const row = (name: string, count: number): string =>
    `  ${name.replace("_", " ").padEnd(17)}${String(count).padStart(6)}${((100 * count) / Math.max(1, runs)).toFixed(1).padStart(7)}%`;
  return [
    `${workflow}: ${runs} runs, ${dollars(report.cost_usd)}${cost_per_success_usd === null ? "" : `, ${dollars(cost_per_success_usd)} for each success`}`,
    ...(report.later_turns > 0
      ? [`  Each turn of a conversation is a run. Later turns: ${report.later_turns}.`]
      : []),
    row("succeeded", succeeded),
    ...Object.entries(classes).map(([name, { count }]) => row(name, count)),
    ...(unlabelled > 0 ? [row("unlabelled", unlabelled)] : []),
    `  Not counted: ${report.infrastructure} infrastructure failures, ${report.stopped} cancelled, blocked or refused.`,
    ...(critiques.count > 0
      ? [`  The critique changed ${critiques.revised} of ${critiques.count} plans.`]
      : []),
    ...report.advice.map(({ text }) => `  ${text}`),
  ].join("\n");
}

function describePeople(people: Report["people"]): string[] {
  const lines = people.map(
    ({ name, runs, cost_usd }) =>
      `  ${name ?? "not recorded"}: ${dollars(cost_usd)} in ${runs} ${runs === 1 ? "run" : "runs"}`,
  );
  return lines.length > 0 ? [["Cost by person", ...lines].join("\n")] : [];
}

function describeComparison(comparison: Comparison): string {
  const { workflow, pairs, left_out, sides, better, p_value } = comparison;
  return [
    `${workflow}, beside its shadows: ${pairs} pairs${left_out > 0 ? `, and ${left_out} left out` : ""}`,
    ...sides.map(
      ({ variant, succeeded, succeeded_alone, cost_usd, mean_seconds }) =>
        `  ${variant.padEnd(13)}${succeeded} succeeded, ${succeeded_alone} alone; ${dollars(cost_usd)}; ${mean_seconds.toFixed(0)} s a run`,
    ),
    ...describeMeaning(comparison).map((line) => `  ${line}`),
    `  ${better ? `"${better}" succeeds more often` : "These pairs cannot tell the variants apart"} (sign test, p = ${p_value.toFixed(3)}).`,
  ].join("\n");
}

/** What the successes rest on. A service of an earlier version does not say. */
function describeMeaning({ pairs, sides, outputs, withheld }: Comparison): string[] {
  if (!outputs) return [];
  const verdicts = sides.some(({ verified }) => verified > 0)
    ? `Verified: ${sides.map(({ variant, verified }) => `${verified} under ${variant}`).join(", ")}.`
    : "No run was verified, so a success means only that it gave an answer.";
  const { tools } = withheld;
  return [
    ...(pairs > 0 ? [verdicts] : []),
    ...(outputs.pairs > 0
      ? [`The outputs were the same in ${outputs.agreed} of ${outputs.pairs} pairs.`]
      : []),
    ...(tools.length > 0
      ? [
          `Shadows lacked the tools with effects: ${tools.join(", ")}. Pairs left out for calling one: ${withheld.pairs}.`,
        ]
      : []),
  ];
}

function describeLabels(labels: readonly Label[]): string[] {
  if (labels.length === 0) return [];
  const lines = labels.slice(0, LABELS_SHOWN).map(({ run_id, source, reason, events, ...label }) => {
    const cited = events.length > 0 ? `, events ${events.join(", ")}` : "";
    return `  ${run_id}  ${label.class ?? "no class"} (${source}${cited}) ${firstLine(reason, 160)}`;
  });
  const heading = `The latest failures. Correct a class with: sixphase label ID CLASS`;
  return [[heading, ...lines].join("\n")];
}
