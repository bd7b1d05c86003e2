import type {
  EvaluationPage,
  EvaluationRecord,
  Trial,
  VariantResult,
} from "../../jobs/evaluations/record.js";
import { describeStatus, explainRate, percent } from "../../jobs/evaluations/wording.js";
import { describeDelay } from "../../runs/verdict.js";
import { dollars } from "../../text.js";
import { table } from "./terminal.js";

export function describeEvaluation(record: EvaluationRecord): string {
  const { id, name, workflow, error, delay, cost_usd, max_cost_usd, results, conclusions } = record;
  const heading = [
    "Variant",
    "Passed",
    "Rate",
    "95% interval",
    "Mean cost",
    "Median time",
    "Iterations",
    "Not counted",
    "Falsely verified",
  ];
  return [
    `${name} (${id}), workflow ${workflow}: ${describeStatus(record)}, ${dollars(cost_usd)} of a ${dollars(max_cost_usd)} cap`,
    table([heading, ...results.map(rowOf)]),
    results.flatMap(noteOn).join("\n"),
    conclusions.join("\n"),
    [error, delay && `Delayed ${describeDelay(delay)}`, ...nextSteps(record)].filter(Boolean).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function describeTrial({ task, variant, repeat, status, reason, run_id, work }: Trial): string {
  const facts = [run_id, work && dollars(work.cost_usd)].filter(Boolean).join(", ");
  const name = `${task}, ${variant}${repeat > 1 ? `, repeat ${repeat}` : ""}`;
  return `${name}: ${status.replace("_", " ")}${facts && ` (${facts})`}${reason ? `. ${reason}` : ""}`;
}

export function describeEvaluations({ evaluations }: EvaluationPage): string {
  if (evaluations.length === 0) return "No evaluations yet. Start one with: sixphase eval starter";
  return table(evaluations.map((one) => [one.id, describeStatus(one), dollars(one.cost_usd), one.name]));
}

function rowOf(result: VariantResult): string[] {
  const { variant, passed, failed, pass_rate, interval, mean_cost_usd, ungraded, errors, unfinished } =
    result;
  const uncounted = Object.entries({ ungraded, "in error": errors, unfinished }).filter(
    ([, count]) => count > 0,
  );
  return [
    variant,
    `${passed}/${passed + failed}`,
    pass_rate === null ? "-" : percent(pass_rate),
    interval ? `${percent(interval.low)} to ${percent(interval.high)}` : "-",
    mean_cost_usd === null ? "-" : dollars(mean_cost_usd),
    result.median_seconds === null ? "-" : `${result.median_seconds.toFixed(1)} s`,
    result.mean_iterations?.toFixed(1) ?? "-",
    uncounted.map(([why, count]) => `${count} ${why}`).join(", ") || "-",
    result.verified > 0 ? `${result.false_verified}/${result.verified}` : "-",
  ];
}

function noteOn(result: VariantResult): string[] {
  const note = explainRate(result);
  return note ? [`${result.variant}: ${note}`] : [];
}

function nextSteps({ id, status, results, needs_resume }: EvaluationRecord): string[] {
  if (status === "running") return needs_resume ? [`Resume it with: sixphase resume ${id}`] : [];
  const has = (count: "ungraded" | "errors" | "unfinished"): boolean =>
    results.some((result) => result[count] > 0);
  return [
    ...(has("errors") || has("unfinished")
      ? [`Run the trials that are left with: sixphase eval ${id} [--max-cost USD]`]
      : []),
    ...(has("ungraded")
      ? [`Write the changes out for SWE-bench with: sixphase eval ${id} --predictions FOLDER`]
      : []),
  ];
}
