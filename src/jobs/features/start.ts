import { featuresBranch } from "../../config/commits.js";
import { UserError } from "../../errors.js";
import { requireNoRevisionUnderWay } from "../../runs/revisions.js";
import { unlessDamaged } from "../../storage/damage.js";
import { isBranchName, shortName } from "../../workspace/git/branch.js";
import { advanceSoon } from "../scheduler.js";
import { featureScheduler } from "./advance.js";
import type { BatchServices, BatchSpec } from "./batch.js";
import type { Board } from "./board.js";
import { FEATURE_LIST, identityOf } from "./list.js";
import {
  type BatchRequest,
  type Pinned,
  pinBatch,
  rootOfNewRepository,
  underWay,
  whyUnworkable,
} from "./pin.js";
import type { FeatureRecord } from "./record.js";
import { standings } from "./schedule.js";
import { featureRecord } from "./status.js";
import { findFeature, openRepository, type Surveying, survey } from "./survey.js";

/** Only reads, and needs no model. */
export async function listFeatures(
  { repo, only, ...request }: Pick<BatchRequest, "repo" | "ref" | "only">,
  services: Surveying & Pick<BatchServices, "loadConfig">,
): Promise<{ features: FeatureRecord[]; notices: string[] }> {
  const { service } = await services.loadConfig();
  const ref = request.ref ?? (await rootOfNewRepository({ repo }, service, services)) ?? "HEAD";
  const { source, basis, notices } = await openRepository({ repo, ref }, service, services, (opened) =>
    survey(opened, {}, services),
  );
  const { features, entries } = basis;
  const problem = features.length === 0 && !entries.includes(FEATURE_LIST) && whyUnworkable(basis, source);
  if (problem) throw problem;
  for (const id of only ?? []) findFeature(features, id);

  const board = await services.batches.board(source.repo);
  const all = standings({ id: board.liveBatch?.id, features, limits: service.features }, board);
  return {
    features: all
      .filter(({ feature }) => only?.includes(feature.id) ?? true)
      .map((one) => featureRecord(one, board.liveBatch?.id)),
    notices,
  };
}

/** Starts a batch, or joins the one that the repository already has under way. */
export async function startBatch(request: BatchRequest, services: BatchServices): Promise<string> {
  const pinned = await pinBatch(request, services);
  const board = await services.batches.board(pinned.spec.source.repo);
  return board.withLock(async () => {
    const live = board.liveBatch && (await services.batches.open(board.liveBatch.id)).spec;
    if (live && !canJoin(live, pinned.spec, request)) throw underWay(live.id);
    const exhausted = request.retry
      ? standings(live ?? pinned.spec, board).filter(({ status }) => status === "failed")
      : [];
    for (const { feature } of exhausted)
      await board.record({ request: { feature: identityOf(feature), isOpen: true } });
    return ensureBatch(services, board, pinned);
  });
}

/** Makes sure that the repository has a batch running: its live one, or else this. Called under the board's lock. */
export async function ensureBatch(
  { batches, durable, store }: Pick<BatchServices, "batches" | "durable" | "store">,
  board: Board,
  { spec, hasDiverged }: Pinned,
): Promise<string> {
  if (!board.liveBatch) {
    await requireNoRevisionUnderWay(store, { repo: spec.source.repo, name: featuresBranch(spec.source) });
    if (hasDiverged)
      requireSameBranch((await unlessDamaged(batches.find(board.batch?.id ?? "")))?.spec.follows, spec);
    await batches.create(spec);
    await board.record({
      batch: {
        id: spec.id,
        tip: { ...spec.source, upstream: undefined },
        catches_up: hasDiverged ? "first" : "last",
      },
    });
  }
  const batchId = board.liveBatch?.id ?? spec.id;
  await advanceSoon(durable, featureScheduler, batchId);
  return batchId;
}

/** An option that the request leaves out is no objection. */
function canJoin(live: BatchSpec, wanted: BatchSpec, request: BatchRequest): boolean {
  const agree = (isStated: unknown, option: (spec: BatchSpec) => unknown): boolean =>
    !isStated || option(live) === option(wanted);
  return (
    agree(true, ({ only }) => String(only)) &&
    agree(live.follows, ({ follows }) => follows) &&
    agree(request.spec, ({ from_spec }) => from_spec?.file) &&
    agree(request.workflow, ({ coder }) => coder.workflow.name) &&
    agree(request.unattended, ({ is_unattended }) => is_unattended) &&
    agree(request.push || request.pull_request, ({ source }) => JSON.stringify(source.upstream)) &&
    agree(request.require, ({ limits }) => limits.require) &&
    agree(request.known_failures, ({ profile }) => profile.known_failures) &&
    agree(request.max_cost_usd, ({ limits }) => limits.max_cost_usd)
  );
}

/** Whichever branch happens to be checked out must not be merged into work that was meant for another. */
function requireSameBranch(earlier: string | undefined, { follows: now, source }: BatchSpec): void {
  const branch = featuresBranch(source);
  if (!isBranchName(earlier) || !isBranchName(now) || earlier === now) return;
  throw new UserError(
    `${branch} holds work for ${shortName(earlier)}, which ${shortName(now)} lacks. Start from ${shortName(earlier)}, or first merge or delete ${branch}.`,
    409,
    { inTerminal: `The option is --ref ${shortName(earlier)}.` },
  );
}
