import type { Client } from "../../api/client.js";
import type { AttemptRecord, BatchRecord, FeatureRecord } from "../../jobs/features/record.js";
import { headlineOf, levelsOf, oneLine } from "../../jobs/features/report.js";
import { describePending } from "../../runs/pending.js";
import { describeDelay } from "../../runs/verdict.js";
import { firstLine } from "../../text.js";
import { howToAnswer, promptUser } from "./questions.js";
import { plain, table } from "./terminal.js";

/** Shows a batch as it goes. A terminal gets a table that is redrawn, and a pipe gets a line for each change. */
export class FeaturesView {
  readonly #said = new Set<string>();
  #drawn = 0;
  /** Set while the list's approval is being asked for, when nothing may be drawn over the prompt. */
  #asking: { id: string; done: AbortController } | undefined;

  constructor(
    private readonly out: NodeJS.WriteStream,
    private readonly client: Client,
  ) {}

  show(batch: BatchRecord): void {
    const all = [...batch.preparation, ...batch.features];
    const runs = [
      ...all.map(({ id, current_run: run }) => ({ id, run })),
      { id: "The sweep", run: batch.sweep },
    ];
    const waiting = runs.flatMap(({ id, run }) =>
      run ? run.pending_approvals.map((pending) => ({ id, run, pending })) : [],
    );
    if (waiting.some(({ pending }) => pending.id === this.#asking?.id)) return;
    this.#asking?.done.abort();
    this.clear();

    for (const notice of batch.notices) this.#sayOnce(`Notice: ${notice}`);
    if (batch.needs_resume) this.#sayOnce(`Resume it with: sixphase resume ${batch.id}`);
    for (const { id, run } of [...runs, ...batch.audit.map((run) => ({ id: "The auditor", run }))])
      if (run?.delay) this.#sayOnce(`${oneLine(id)} is delayed ${describeDelay(run.delay)}`);
    if (!this.out.isTTY) for (const feature of all) this.#sayChanges(feature);
    for (const { id, run, pending } of waiting) {
      const question = `${id} is waiting: ${describePending(pending)}`;
      if (pending.tool !== "feature_list") this.#sayOnce(`${question}\n${howToAnswer(run.id, pending)}`);
      else {
        const planner = batch.preparation.find((one) => one.id === id)?.attempts.at(-1)?.run_id;
        this.#sayOnce(`${question}\nRead their steps with: sixphase diff ${planner}`);
        this.#asking = { id: pending.id, done: new AbortController() };
        return void promptUser(this.client, run.id, pending, this.#asking.done.signal);
      }
    }
    if (batch.sweep && !this.out.isTTY) this.#sayOnce(`Sweep: run ${batch.sweep.id}`);
    for (const { run_id, part } of batch.audit) this.#sayOnce(`Audit of ${part}: run ${run_id}`);
    if (batch.status === "running" && batch.report) this.#sayOnce(`\n${batch.report}\n`);
    if (this.out.isTTY) this.#draw(batch, all);
  }

  clear(): void {
    if (this.#drawn > 0) this.out.write(`\x1b[${this.#drawn}F\x1b[J`);
    this.#drawn = 0;
  }

  #draw(batch: BatchRecord, features: readonly FeatureRecord[]): void {
    const urgency = ({ status }: FeatureRecord): number =>
      ["working", "retrying", "failed", "staged", "pending", "skipped", "passing", "not_selected"].indexOf(
        status,
      );
    const shown = features
      .toSorted((a, b) => urgency(a) - urgency(b))
      .slice(0, Math.max(1, (this.out.rows || 24) - 5));
    const width = this.out.columns || 80;
    const lines = [...plain(featureTable(shown)).split("\n"), ...headlineOf(batch)].map((line) =>
      line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line,
    );
    // With wrapping off, each line takes one row, so the table can be erased by counting them.
    this.out.write(`\x1b[?7l${lines.join("\n")}\n\x1b[?7h`);
    this.#drawn = lines.length;
  }

  #sayChanges({ id, attempts }: FeatureRecord): void {
    for (const [index, attempt] of attempts.entries())
      this.#sayOnce(`${oneLine(id)} attempt ${index + 1} (${attempt.thinking_level}): ${newsOf(attempt)}`);
  }

  #sayOnce(text: string): void {
    if (!this.#said.has(text)) this.out.write(`${plain(text).replaceAll("\n", "\n    ")}\n`);
    this.#said.add(text);
  }
}

export function featureTable(features: readonly FeatureRecord[]): string {
  const rows = features.map((feature) => [
    oneLine(feature.id),
    activityOf(feature),
    levelsOf(feature) || "-",
    firstLine(feature.description, 70),
  ]);
  return table([["ID", "STATUS", "LEVELS", "FEATURE"], ...rows]);
}

/** A reason can start with pages of a command's output, so its cause is given where there is one. */
function newsOf({ stage, runs, outcome, paused, reason, cause }: AttemptRecord): string {
  if (!outcome && !paused) return `${stage} run ${runs[stage]}`;
  const why = cause ? `\n${cause}` : reason ? ` ${oneLine(reason)}` : "";
  return `${outcome ?? "paused, with its work kept"}${why && `.${why}`}`;
}

function activityOf({ status, attempts, current_run: run }: FeatureRecord): string {
  if (status !== "working") return status.replace("_", " ");
  if (run?.pending_approvals.length) return "waiting";
  if (run?.delay) return "delayed";
  return [attempts.at(-1)?.stage, run?.phase && `${run.iterations} ${run.phase}`].filter(Boolean).join(" ");
}
