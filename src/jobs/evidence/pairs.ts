import { isDeepStrictEqual } from "node:util";
import { totalCost } from "../../models/cost.js";
import type { RunRecord } from "../../runs/record.js";
import { verdictOn } from "../../runs/verdict.js";
import type { Comparison, Side } from "./report-schema.js";
import { groupBy, SIGNIFICANT_BELOW, signTest } from "./statistics.js";

type Pair = [RunRecord, RunRecord];

/**
 * Sets each real run beside its shadow, by variant, so that pairs from before and after a switch count together.
 * `hampered` are the real runs whose task called for a tool that the shadow lacked.
 */
export function comparePairs(records: readonly RunRecord[], hampered: ReadonlySet<string>): Comparison[] {
  const byId = new Map(records.map((record) => [record.id, record]));
  const pairs = records.flatMap((shadow): Pair[] => {
    const real = shadow.trial?.kind === "shadow" && !shadow.parent_id && byId.get(shadow.trial.of);
    if (!real) return [];
    return [real.variant < shadow.variant ? [real, shadow] : [shadow, real]];
  });
  const groups = groupBy(pairs, ([first, second]) =>
    [first.workflow, first.variant, second.variant].join(" "),
  );
  return [...groups.values()].map((group) => compare(group, hampered));
}

function compare(all: readonly Pair[], hampered: ReadonlySet<string>): Comparison {
  const isFair = (run: RunRecord): boolean =>
    ["succeeded", "failed"].includes(verdictOn(run)) && !run.steered;
  const equipped = all.filter((pair) => !pair.some(({ id }) => hampered.has(id)));
  const pairs = equipped.filter((pair) => pair.every(isFair));
  const typed = pairs.filter((pair) => pair.every(({ output }) => output));
  const withheld = all.flat().flatMap(({ experiment }) => experiment?.withheld_tools ?? []);
  const side = (own: 0 | 1, other: 0 | 1): Side => ({
    variant: all[0]?.[own].variant ?? "",
    succeeded: pairs.filter((pair) => hasSucceeded(pair[own], pair[other])).length,
    succeeded_alone: pairs.filter(
      (pair) => hasSucceeded(pair[own], pair[other]) && !hasSucceeded(pair[other], pair[own]),
    ).length,
    verified: pairs.filter((pair) => pair[own].verified && pair[own].status === "completed").length,
    cost_usd: totalCost(pairs.map((pair) => pair[own].cost_usd)),
    mean_seconds: pairs.reduce((sum, pair) => sum + secondsOf(pair[own]), 0) / Math.max(1, pairs.length),
  });
  const [first, second] = [side(0, 1), side(1, 0)];
  const p_value = signTest(first.succeeded_alone, second.succeeded_alone);
  const leader = first.succeeded > second.succeeded ? first : second;
  return {
    workflow: all[0]?.[0].workflow ?? "",
    pairs: pairs.length,
    left_out: all.length - pairs.length,
    withheld: { tools: [...new Set(withheld)].sort(), pairs: all.length - equipped.length },
    outputs: {
      pairs: typed.length,
      agreed: typed.filter(([one, other]) => isDeepStrictEqual(one.output, other.output)).length,
    },
    sides: [first, second],
    p_value,
    better: p_value < SIGNIFICANT_BELOW ? leader.variant : null,
  };
}

/** Answering without a change is no success on a task for which the other run made a verified one. */
function hasSucceeded(run: RunRecord, other: RunRecord): boolean {
  return (
    run.status === "completed" && (run.verified === true || !(other.verified && other.status === "completed"))
  );
}

function secondsOf({ created_at, finished_at }: RunRecord): number {
  return (Date.parse(finished_at ?? created_at) - Date.parse(created_at)) / 1000;
}
