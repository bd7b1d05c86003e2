import type { EventOf } from "../../runs/events.js";
import { newRunId } from "../../runs/id.js";
import type { Run } from "../../runs/run.js";
import type { RunStore } from "../../runs/store.js";
import { DamagedError, orDamage, unlessDamaged } from "../../storage/damage.js";
import type { Batch } from "./batch.js";
import type { Attempt } from "./board.js";
import { authorOf, coderSpec, gateSpec } from "./briefs.js";
import { drive } from "./drive.js";
import { judge } from "./judge.js";
import { type Feature, identityOf } from "./list.js";
import { notesOf } from "./notes.js";
import type { Stage } from "./record.js";
import { criticSpec } from "./review.js";
import { hasWhatItNeeds, nextLevel, type Standing, standings } from "./schedule.js";
import { passGate, type Settling, settle, withNextCritic } from "./settle.js";

// Everything here is called under the board's lock.

/** Starts a feature's next attempt, or takes up one that was left between stages. */
export async function startAttempt(services: Settling, batch: Batch, standing: Standing): Promise<void> {
  const { spec, board } = batch;
  const { feature, attempts, failures } = standing;
  const request = board.requests.get(identityOf(feature));
  const closeRequest = request?.isOpen ? { request: { ...request, isOpen: false } } : {};

  const last = attempts.at(-1);
  if (last?.outcome === null) {
    const resumed = await takeUp(last, services.store, spec.id);
    await board.record({
      attempt: resumed ?? { ...last, outcome: "interrupted" },
      ...(resumed && closeRequest),
    });
    if (resumed) return;
  }

  // Nothing was wrong with such work. Neither is anything with that of an attempt which never got to mend it.
  const resumes = last && (["conflict", "sent_back"].includes(last.outcome ?? "") ? last : undefined);
  const carried = last?.outcome === "interrupted" && last.resumes ? last : undefined;
  const run_id = newRunId();
  const attempt: Attempt = {
    run_id,
    feature: identityOf(feature),
    prepares: feature.prepares,
    ...nextLevel(standing, authorOf(spec, feature).workflow.thinking_level),
    resumes: resumes?.run_id ?? carried?.resumes,
    feedback:
      carried?.feedback ??
      ([(resumes ?? failures.at(-1))?.reason, request?.isOpen && request.reason]
        .filter(Boolean)
        .join("\n\n") ||
        undefined),
    stage: "coder",
    runs: { coder: run_id },
    batch_id: spec.id,
    costs: {},
    outcome: null,
  };
  await board.record({ attempt, ...closeRequest });
  await currentRun(services, batch, feature, attempt);
}

/** Moves an attempt on if its run has ended. Resolves to the run that it is now waiting for, if any. */
export async function moveOn(
  services: Settling,
  batch: Batch,
  feature: Feature,
  isGateFree: () => boolean,
): Promise<Run | undefined> {
  const { board } = batch;
  const before = board.attemptsAt(feature).at(-1) as Attempt;
  const run = await currentRun(services, batch, feature, before);
  if (run instanceof DamagedError) {
    // It says nothing of the work, so it uses no attempt.
    if (before.reason !== run.reason)
      await settle(batch, feature, before, { kind: "cancelled", reason: run.reason });
    return undefined;
  }
  const { finished } = run.progress;
  if (!finished) return run;

  const attempt = withResultOf(run, finished, before);
  const judgement = judge(attempt.stage, run, finished);
  const { halt } = batch.state;
  // One that has to wait, or whose batch has halted, comes by here again in each round.
  const isNews = !(run.id in before.costs);
  const goOn = async (next: Attempt): Promise<Run | undefined> => {
    await board.record({ attempt: next });
    return moveOn(services, batch, feature, isGateFree);
  };

  if (judgement.kind !== "passed") {
    const again = !halt && withNextCritic(attempt, judgement);
    if (again) return goOn(again);
    if (isNews || !halt) await settle(batch, feature, attempt, judgement);
  } else if (attempt.stage === "gate") {
    await passGate(services, batch, feature, attempt, run);
  } else if (!halt && attempt.stage === "coder" && feature.prepares !== "list") {
    return goOn(atStage("critic", attempt));
  } else if (!halt && !hasWhatItNeeds(feature, standings(batch.spec, board))) {
    await board.record({ attempt: { ...attempt, waits_for: feature.depends_on } });
  } else if (!halt && isGateFree()) {
    return goOn(atStage("gate", attempt));
  } else if (isNews) {
    await board.record({ attempt });
  }
  return undefined;
}

function withResultOf(run: Run, finished: EventOf<"finished">, attempt: Attempt): Attempt {
  const proof = run.progress.verification?.proof;
  return {
    ...attempt,
    ...(proof && (attempt.stage === "gate" ? { gate_proof: proof } : { proof })),
    ...(attempt.stage === "coder" && { notes: notesOf(run, finished) }),
    costs: { ...attempt.costs, [run.id]: finished.cost_usd },
  };
}

/** Goes back to the last stage that has ended with a result, so that nothing which was paid for is done again. */
async function takeUp(attempt: Attempt, store: RunStore, batch_id: string): Promise<Attempt | undefined> {
  const coder = await unlessDamaged(store.find(attempt.run_id));
  if (coder?.progress.finished?.stop_reason !== "answered") return undefined;
  if ((await orDamage(store.artifact(coder.id, "patch"))) instanceof DamagedError) return undefined;
  const critic = await unlessDamaged(store.find(attempt.runs.critic ?? ""));
  const finished = critic?.progress.finished;
  const hasVerdict =
    critic && finished && ["passed", "failed"].includes(judge("critic", critic, finished).kind);
  const { reason, lost_reviews, is_set_aside, waits_for, ...kept } = attempt;
  const paid_earlier = batch_id === attempt.batch_id ? attempt.paid_earlier : Object.keys(attempt.costs);
  return { ...kept, stage: hasVerdict ? "critic" : "coder", batch_id, paid_earlier };
}

function atStage(stage: Stage, attempt: Attempt): Attempt {
  return { ...attempt, stage, runs: { ...attempt.runs, [stage]: newRunId() } };
}

/** The run of an attempt's current stage. */
function currentRun(
  services: Settling,
  batch: Batch,
  feature: Feature,
  attempt: Attempt,
): Promise<Run | DamagedError> {
  const id = attempt.runs[attempt.stage] ?? "";
  const specOf = { coder: coderSpec, critic: criticSpec, gate: gateSpec }[attempt.stage];
  return drive(services, batch, id, async () => specOf({ id, batch, feature, attempt }, services));
}
