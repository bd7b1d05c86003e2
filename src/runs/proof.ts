// What a proof means, and how it is put into words. The page imports this, so it must not load zod.

import type { Failure, Proof, Requirement } from "./proof-schema.js";

export type { Failure, Proof, Requirement };

/** The most names that a stored list of tests holds. */
export const LONGEST_LIST = 1000;

export function isVerified({ grade }: Proof): boolean {
  return grade === "proven" || grade === "unproven";
}

export function meets(
  required: Requirement,
  result: { verified: boolean | null; proof: Proof | null },
): boolean {
  return result.verified === true && (required === "verified" || result.proof?.grade === "proven");
}

/** Whether all that fails was failing before the change. */
export function failsAsBefore({ grade, broken }: Proof): boolean {
  return grade === "failed" && broken.length === 0;
}

export function showsTheChange({ fixed, added, changed }: Proof): boolean {
  return fixed.length + added.length + changed.length > 0;
}

/** A sentence that follows the grade. */
export function explainGrade(proof: Proof): string {
  switch (proof.grade) {
    case "proven":
      return "Some test fails without the change and passes with it.";
    case "unproven":
      return "The checks pass, but no test tells the change from the starting code.";
    case "weakened":
      return "The checks pass only because tests or checks were skipped, removed, loosened or redefined.";
    case "failed":
      return failsAsBefore(proof)
        ? 'All that fails was failing before the change. With "known_failures: accept" in sixphase.yaml, that does not fail a proven change.'
        : "The change does not install, build or pass.";
  }
}

/** What a reviewer must see comes first. */
const HEADINGS = {
  broken: "Broken",
  weakened: "Weakened",
  still_failing: "Still failing",
  flaky: "Flaky",
  changed: "Changed behaviour",
  removed: "Removed",
  fixed: "Fixed",
  added: "Added",
  whole_checks: "Judged as a whole, with no results by test",
} satisfies Record<Exclude<keyof Proof, "grade" | "failures">, string>;

export const PROOF_LISTS = Object.keys(HEADINGS) as (keyof typeof HEADINGS)[];

export const NO_FINDINGS = Object.fromEntries(PROOF_LISTS.map((list) => [list, [] as string[]])) as Pick<
  Proof,
  keyof typeof HEADINGS
>;

/** The lists that have any names, each cut to `most`. */
export function listsOf(proof: Proof, most: number): { heading: string; names: string[] }[] {
  return PROOF_LISTS.map((list) => ({ heading: HEADINGS[list], names: atMost(most, proof[list]) })).filter(
    ({ names }) => names.length > 0,
  );
}

export function atMost(most: number, all: readonly string[]): string[] {
  return all.length > most ? [...all.slice(0, most), `… and ${all.length - most} more`] : [...all];
}

export function describeProof(proof: Proof, most = 10): string {
  return [
    `${proof.grade}. ${explainGrade(proof)}`,
    ...listsOf(proof, most).flatMap(({ heading, names }) => [`${heading}:`, ...names.map(indented)]),
  ].join("\n");
}

export function describeFailures(failures: readonly Failure[]): string {
  return failures.map(({ name, message }) => `✗ ${name}\n${indented(message)}`.trimEnd()).join("\n");
}

function indented(text: string): string {
  return `  ${text.replaceAll("\n", "\n  ")}`;
}
