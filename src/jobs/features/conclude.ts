import { branchPrefix } from "../../config/commits.js";
import { messageOf } from "../../errors.js";
import { checkedOut, replaceBranch, tipsOf } from "../../workspace/git/branch.js";
import { holdsOnlyOurs } from "../../workspace/git/merged.js";
import { hashOf } from "../../workspace/recipes/recipe.js";
import type { Batch, BatchServices } from "./batch.js";
import type { BatchState } from "./board.js";
import { identityOf } from "./list.js";
import { publishReport, withReport } from "./publish.js";
import type { BatchRecord, FeatureRecord } from "./record.js";
import { batchRecord } from "./status.js";
import { openRepository } from "./survey.js";

type Services = Pick<BatchServices, "store" | "budgets" | "batches" | "settings" | "tokens">;

/** Ends a batch that has nothing left to do. Called under the board's lock. */
export async function conclude(services: Services, batch: Batch, faults: number): Promise<void> {
  const { spec, board, state } = batch;
  const ended = await endedRecord(services, batch, state);
  ended.notices.push(...(await removeStaging(services, batch, ended)));
  const occasion = { type: "batch.finished", id: `${spec.id}-finished`, faults } as const;
  await services.batches.saveRecord(await publishReport(services, spec, ended, occasion));

  // A request that this batch could not meet must not widen the next one, and is no duplicate if sent again.
  for (const request of board.requests.values()) {
    const seen = request.message ? { message: request.message, at: 0 } : undefined;
    if (request.isOpen) await board.record({ request: { ...request, isOpen: false }, seen });
  }
  await batch.update({ hasEnded: true });
}

/** The attempt history is as its latest batch left it, so that one's record can be made again. It ends when it is rebuilt. */
export async function rebuildRecord(services: Services, batch: Batch): Promise<BatchRecord | undefined> {
  const state = batch.board.batch;
  if (state?.id !== batch.spec.id || !state.hasEnded) return undefined;
  const { halt, pull_request = null, notices = [] } = state;
  const ended = await endedRecord(services, batch, state);
  const record = withReport(
    {
      ...ended,
      cancelled_by: halt?.by ?? null,
      error: halt?.error ?? null,
      pull_request,
      notices: [...ended.notices, ...notices],
    },
    batch.spec,
  );
  // Only to spare the next reader, so a store that cannot be written to is no obstacle.
  await services.batches.saveRecord(record).catch(() => {});
  return record;
}

async function endedRecord(services: Services, batch: Batch, state: BatchState): Promise<BatchRecord> {
  const record = await batchRecord(services, batch);
  const [preparation = [], features = []] = [record.preparation, record.features].map((some) =>
    some.map(atRest),
  );
  const isComplete = [...preparation, ...features].every(
    ({ status }) => status === "passing" || status === "not_selected",
  );
  return {
    ...record,
    preparation,
    features,
    notices: [
      ...record.notices.filter((text) => !state.fault || !text.endsWith(state.fault)),
      ...unmetRequests(batch),
    ],
    needs_resume: undefined,
    status: state.halt?.status ?? (isComplete ? "completed" : "failed"),
    finished_at: new Date().toISOString(),
  };
}

/** A question can stay open for days, and the morning's report must not wait for it. It goes out once for the same `questions`. */
export async function reportSoFar(
  services: Services,
  batch: Batch,
  questions: readonly string[],
  faults: number,
): Promise<void> {
  const { spec, state } = batch;
  const id = `${spec.id}-${hashOf([questions, state.tip.commit]).slice(0, 12)}`;
  if (state.interim?.id === id) return;
  const record = await batchRecord(services, batch);
  const { report, pull_request, notices } = await publishReport(services, spec, record, {
    type: "batch.waiting",
    id,
    faults,
  });
  await batch.update({
    interim: { id, report },
    pull_request,
    notices: notices.slice(record.notices.length),
  });
}

function unmetRequests({ spec, board }: Batch): string[] {
  return spec.features
    .filter((feature) => board.requests.get(identityOf(feature))?.isOpen)
    .map(({ id }) => `A retry of feature ${id} was asked for, but this batch could not start it. Ask again.`);
}

/** A halted batch leaves some features between attempts or stages, for the next batch to take up. */
function atRest(feature: FeatureRecord): FeatureRecord {
  if (!["working", "retrying", "staged"].includes(feature.status)) return feature;
  const attempts = feature.attempts.map((attempt) => ({ ...attempt, paused: attempt.outcome === null }));
  return { ...feature, status: "pending", attempts };
}

/** An unfinished attempt may have started from a staged commit, which must then stay within reach. Resolves to notices. */
async function removeStaging(
  services: Services,
  { spec, state }: Batch,
  { features }: BatchRecord,
): Promise<string[]> {
  if (!state.has_staged || features.some(({ attempts }) => attempts.at(-1)?.outcome === null)) return [];
  const prefix = branchPrefix(spec.source) + spec.id;
  try {
    await openRepository(
      { repo: spec.source.repo, ref: state.tip.commit },
      spec.coder.service,
      services,
      async (opened) => {
        const inUse = await checkedOut(opened);
        for (const [name, commit] of await tipsOf(opened.git, prefix))
          if (!inUse.includes(name) && (await holdsOnlyOurs(opened.git, commit, [state.tip.commit])))
            await replaceBranch(opened, name, commit, "");
      },
    );
    return [];
  } catch (error) {
    return [`The branches ${prefix}-* could not be removed. ${messageOf(error)}`];
  }
}
