import type { Variant } from "../../config/variants.js";
import type { RunRecord } from "../../runs/record.js";
import type { JobSettings } from "../config.js";
import type { WorkflowReport } from "./report-schema.js";
import { groupBy } from "./statistics.js";

type Figures = Omit<WorkflowReport, "advice">;

const NEXT_UP: Record<Variant, Variant | undefined> = {
  "single-shot": "low",
  off: "low",
  min: "med",
  low: "med",
  med: "high",
  high: undefined,
  "min-sparse": "med",
  "low-sparse": "med",
  "med-sparse": "high",
  "high-sparse": "high",
};

export function advise(
  figures: Figures,
  runs: readonly RunRecord[],
  thresholds: JobSettings["report"],
): WorkflowReport["advice"] {
  const { min_runs, hallucination_rate, reasoning_error_rate, revise_rate } = thresholds;
  const { classes, critiques, unlabelled } = figures;
  if (runs.length < min_runs) return [{ kind: "too_few_runs", text: `No advice below ${min_runs} runs.` }];

  const excesses = [
    excess("Hallucinations", classes.hallucination.rate, hallucination_rate),
    excess("Reasoning errors", classes.reasoning_error.rate, reasoning_error_rate),
  ].filter(Boolean);
  if (excesses.length > 0) {
    const next = NEXT_UP[usualVariant(runs)];
    const step = next
      ? `Try more reasoning: shadow the variant "${next}".`
      : "The level is already the highest: try a stronger model.";
    return [{ kind: "more_reasoning", text: [...excesses, step].join(" ") }];
  }

  const critiqued = runs.filter((run) => run.critiques.count > 0).length;
  if (critiqued >= min_runs && critiques.revised / critiques.count < revise_rate) {
    const text = `The critique changed ${critiques.revised} of ${critiques.count} plans. Try a lower level: shadow the variant "med".`;
    return [{ kind: "lower_level", text }];
  }
  const doubt = unlabelled > 0 ? ` But ${unlabelled} failures have no class yet.` : "";
  return [{ kind: "none", text: `No threshold is crossed.${doubt}` }];
}

function excess(what: string, rate: number, limit: number): string | undefined {
  const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;
  return rate > limit ? `${what} end ${percent(rate)} of runs, which is over ${percent(limit)}.` : undefined;
}

function usualVariant(runs: readonly RunRecord[]): Variant {
  const [most] = [...groupBy(runs, ({ variant }) => variant).values()].sort((a, b) => b.length - a.length);
  return most?.[0]?.variant ?? "low";
}
