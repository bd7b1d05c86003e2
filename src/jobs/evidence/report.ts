import { totalCost } from "../../models/cost.js";
import type { RunPage, RunRecord } from "../../runs/record.js";
import type { RunStore } from "../../runs/store.js";
import { type Verdict, verdictOn } from "../../runs/verdict.js";
import { Unreadable } from "../../storage/unreadable.js";
import type { JobSettings } from "../config.js";
import { advise } from "./advice.js";
import { failureClassSchema, type Label, readLabel } from "./labels.js";
import { comparePairs } from "./pairs.js";
import { costByPerson } from "./people.js";
import type { Report, WorkflowReport } from "./report-schema.js";
import { finishedRuns, type Selection } from "./selection.js";
import { groupBy } from "./statistics.js";
import { callsAny } from "./withheld.js";

type Thresholds = JobSettings["report"];

/** Reads what is stored, and calls no model. */
export async function buildReport(
  store: RunStore,
  selection: Selection,
  thresholds: Thresholds,
): Promise<Report> {
  const records: RunRecord[] = [];
  const labels = new Map<string, Label>();
  const unlabelled = new Set<string>();
  const unreadable = new Unreadable();
  const list = async (page: { limit: number; from?: string }): Promise<RunPage> => {
    const found = await store.list(page);
    for (const reason of found.unreadable ?? []) unreadable.add(reason);
    return found;
  };
  const takeLabel = async (id: string): Promise<void> => {
    const label = await readLabel(store.storage, id);
    if (label) labels.set(id, label);
    else unlabelled.add(id);
  };
  for await (const record of finishedRuns(list, selection)) {
    const isInPair = record.experiment?.shadow_run_id || record.trial?.kind === "shadow";
    records.push({ ...record, task: "", answer: null, output: isInPair ? record.output : null });
    if (!isReal(record)) continue;
    if (record.status === "failed") await unreadable.skip(takeLabel(record.id));
    else unlabelled.add(record.id);
  }
  const real = records.filter(isReal);
  return {
    workflows: [...groupBy(real, ({ workflow }) => workflow)]
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([name, runs]) => reportOn(name, runs, labels, thresholds)),
    people: costByPerson(records),
    shadows: comparePairs(records, await findHampered(store, records, unreadable)),
    labels: [...labels.values()],
    to_label: real.flatMap((record) =>
      verdictOn(record) === "failed" && unlabelled.has(record.id) ? record.id : [],
    ),
    ...unreadable.field,
  };
}

/** Only the logs say whether a withheld tool was wanted, so a pair whose logs cannot be read is taken to be such. */
async function findHampered(
  store: RunStore,
  records: readonly RunRecord[],
  unreadable: Unreadable,
): Promise<Set<string>> {
  const finished = new Set(records.map(({ id }) => id));
  const hampered = new Set<string>();
  for (const { id, experiment } of records) {
    const { shadow_run_id: shadow, withheld_tools: tools } = experiment ?? {};
    if (!tools || !shadow || !finished.has(shadow)) continue;
    const wantsOne = async (): Promise<boolean> =>
      (await callsAny(store, id, tools)) || callsAny(store, shadow, tools);
    if ((await unreadable.skip(wantsOne())) !== false) hampered.add(id);
  }
  return hampered;
}

/** A delegated run is part of its parent, whose cost includes it. */
function isReal({ trial, parent_id }: RunRecord): boolean {
  return !trial && !parent_id;
}

function reportOn(
  workflow: string,
  all: readonly RunRecord[],
  labels: ReadonlyMap<string, Label>,
  thresholds: Thresholds,
): WorkflowReport {
  const classOf = ({ id }: RunRecord): Label["class"] => labels.get(id)?.class ?? null;
  const corrected = (record: RunRecord): Verdict =>
    classOf(record) === "infrastructure" ? "infrastructure" : classOf(record) ? "failed" : verdictOn(record);
  const those = (verdict: Verdict): RunRecord[] => all.filter((record) => corrected(record) === verdict);

  const [succeeded, failed] = [those("succeeded"), those("failed")];
  const judged = [...succeeded, ...failed];
  const classes = failureClassSchema.options.map((name) => {
    const count = failed.filter((record) => classOf(record) === name).length;
    return [name, { count, rate: count / Math.max(1, judged.length) }];
  });
  const cost_usd = totalCost(all.map((record) => record.cost_usd));
  const critiques = (part: "count" | "revised"): number =>
    judged.reduce((sum, record) => sum + record.critiques[part], 0);
  const figures = {
    workflow,
    runs: judged.length,
    later_turns: judged.filter(({ turn }) => turn).length,
    succeeded: succeeded.length,
    success_rate: judged.length > 0 ? succeeded.length / judged.length : null,
    classes: Object.fromEntries(classes),
    unlabelled: failed.filter((record) => !classOf(record)).length,
    infrastructure: those("infrastructure").length,
    stopped: those("stopped").length,
    cost_usd,
    cost_per_success_usd: cost_usd !== null && succeeded.length > 0 ? cost_usd / succeeded.length : null,
    critiques: { count: critiques("count"), revised: critiques("revised") },
  };
  return { ...figures, advice: advise(figures, judged, thresholds) };
}
