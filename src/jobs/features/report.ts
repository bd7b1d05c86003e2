// The morning's report, which the terminal, the page, the pull request and the webhook all give. The page imports
// this, so it must not load zod.

import { atMost, type Proof } from "../../runs/proof.js";
import { dollars, firstLine } from "../../text.js";
import type { BatchRecord, FeatureRecord } from "./record.js";
import { type Spending, spendingOn } from "./spending.js";

export interface Section {
  heading: string;
  /** A `detail` is a program's or a model's own text, and may have many lines. */
  items: { title: string; detail?: string; run_id?: string }[];
}

/** Two sentences that stand for the whole. */
export function headlineOf({ status, features, cost_usd, max_cost_usd }: BatchRecord): string[] {
  const passing = features.filter(({ passes }) => passes).length;
  return [
    `${status}: ${passing} of ${features.length} features pass.`,
    `This batch has cost ${dollars(cost_usd)} of its ${dollars(max_cost_usd)} cap.`,
  ];
}

/** What went well, which can be long, and what needs a person. Empty sections are left out. */
export function sectionsOf(batch: BatchRecord): { achieved: Section[]; open: Section[] } {
  const all = [...batch.preparation, ...batch.features];
  const accepted = new Set(batch.accepted);
  const isEarlier = ({ id, passes, attempts }: FeatureRecord): boolean =>
    passes && !accepted.has(id) && attempts.some(({ outcome }) => outcome === "accepted");
  const withStatus = (wanted: FeatureRecord["status"]): Section["items"] =>
    all.filter(({ status }) => status === wanted).map((feature) => itemOf(feature, feature.cause));
  const proved = (feature: FeatureRecord): Section["items"][number] =>
    itemOf(feature, evidenceOf(feature.attempts.at(-1)?.proof, batch.e2e));

  const achieved: Section[] = [
    {
      heading: "Prepared",
      items: batch.preparation.filter(({ passes }) => passes).map((one) => itemOf(one)),
    },
    { heading: "Accepted", items: batch.features.filter(({ id }) => accepted.has(id)).map(proved) },
    { heading: "Accepted by earlier batches", items: batch.features.filter(isEarlier).map(proved) },
    {
      heading: "Each was accepted by a critic, and passed these as merged",
      items: batch.branch ? batch.checks.concat(batch.e2e ?? []).map((title) => ({ title })) : [],
    },
  ];
  const open: Section[] = [
    {
      heading: "Stopped early",
      items: batch.error
        ? [{ title: firstLine(batch.error, 2000), detail: afterFirstLine(batch.error) }]
        : [],
    },
    { heading: "Failed, and left for a person", items: withStatus("failed") },
    { heading: "Skipped", items: withStatus("skipped") },
    { heading: "Open questions", items: all.flatMap(questionsOf) },
    {
      heading: "Assumptions",
      items: all.flatMap(({ id, assumptions }) =>
        assumptions.map((text) => ({ title: `${oneLine(id)}  ${text}` })),
      ),
    },
    { heading: "The audit against the spec", items: batch.audit.map(auditItem) },
    {
      heading: "Notices",
      items: batch.notices.map((text) => ({ title: firstLine(text, 2000), detail: afterFirstLine(text) })),
    },
  ];
  const filled = (sections: Section[]): Section[] => sections.filter(({ items }) => items.length > 0);
  return { achieved: filled(achieved), open: filled(open) };
}

export function nextSection({ next }: BatchRecord): Section {
  return {
    heading: "Next",
    items: next.map(({ purpose, command }) => ({ title: `${purpose}:`, detail: command })),
  };
}

/** For a terminal, where the end is what stays in sight. */
export function reportText(batch: BatchRecord): string {
  const { achieved, open } = sectionsOf(batch);
  const show = (section: Section): string =>
    `${section.heading}:\n${itemsText(section).replace(/^(?=.)/gm, "  ")}`;
  const outcome = [
    headlineOf(batch).join(" "),
    ...(batch.branch ? [`Branch: ${batch.branch}`] : []),
    ...(batch.pull_request ? [`Pull request: ${batch.pull_request}`] : []),
  ];
  const next = batch.next.length > 0 ? [show(nextSection(batch))] : [];
  return [...[...achieved, ...open].map(show), outcome.join("\n"), ...next].join("\n\n");
}

export function itemsText({ items }: Section): string {
  return items
    .map(({ title, detail }) => (detail ? `${title}\n${detail.replace(/^(?=.)/gm, "    ")}` : title))
    .join("\n");
}

export function levelsOf({ attempts }: FeatureRecord): string {
  return attempts.map(({ thinking_level }) => thinking_level).join(" > ");
}

export function oneLine(text: string): string {
  return firstLine(text.replace(/\s+/g, " "), 300);
}

function itemOf(feature: FeatureRecord, detail?: string | null): Section["items"][number] {
  const { id, description, attempts } = feature;
  const last = attempts.at(-1);
  const effort = [levelsOf(feature), describeSpending(spendingOn(attempts)), last?.proof?.grade]
    .filter(Boolean)
    .join("; ");
  const title = `${oneLine(id)}  ${firstLine(description, 70)}${last ? ` (${effort})` : ""}`;
  return { title, detail: detail ?? undefined, run_id: last?.run_id };
}

function describeSpending({ own, earlier }: Spending): string {
  if (earlier === 0) return dollars(own);
  return `${own === 0 ? "" : `${dollars(own)}, and `}${dollars(earlier)} in earlier batches`;
}

function evidenceOf(proof: Proof | null | undefined, e2e: string | null): string | undefined {
  if (proof?.grade === "weakened") return `Weakened: ${atMost(10, proof.weakened).join(", ")}`;
  const tests = proof ? [...proof.fixed, ...proof.added, ...proof.changed] : [];
  const shown = [...(e2e ? ["its e2e test"] : []), ...(tests.length > 0 ? [atMost(1, tests).join(" ")] : [])];
  return shown.length > 0 ? `Shown by: ${shown.join(", and ")}` : undefined;
}

function questionsOf({ id, questions, current_run }: FeatureRecord): Section["items"] {
  const waiting = (current_run?.pending_approvals ?? []).map(({ input, reason }) => ({
    title: `${oneLine(id)}  ${Object(input).question ?? reason}`,
    detail: "It is waiting for an answer.",
    run_id: current_run?.id,
  }));
  const passedOver = questions.map(({ question, assumption }) => ({
    title: `${oneLine(id)}  ${question}`,
    detail: assumption ? `Assumed: ${assumption}` : undefined,
  }));
  return [...waiting, ...passedOver];
}

function auditItem({
  part,
  findings,
  error,
  run_id,
}: BatchRecord["audit"][number]): Section["items"][number] {
  return { title: part, detail: findings ?? (error ? `Not audited. ${error}` : "Not audited yet."), run_id };
}

function afterFirstLine(text: string): string | undefined {
  return text.trim().split("\n").slice(1).join("\n") || undefined;
}
