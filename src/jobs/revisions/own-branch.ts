// From the id that a person gives, to the branch that it stands for.

import { featuresBranch } from "../../config/commits.js";
import { UserError } from "../../errors.js";
import type { Requirement } from "../../runs/proof.js";
import { FROZEN_IN_A_BATCH, type Revision, roleFields } from "../../runs/role.js";
import type { Run } from "../../runs/run.js";
import { unlessDamaged } from "../../storage/damage.js";
import { isBranchName, shortName } from "../../workspace/git/branch.js";
import type { Source } from "../../workspace/git/location.js";
import type { BatchServices } from "../features/batch.js";
import { isBatchId } from "../ids.js";

/** A branch that Sixphase has made, with what its revisions keep of how it was asked for. */
export interface OwnBranch extends Pick<Revision, "first" | "base" | "clone" | "frozen" | "isNarrowed"> {
  name: string;
  repo: string;
  workflow: string;
  require?: Requirement;
  known_failures?: "accept";
  /** The subfolder that the user pointed at. */
  within?: string;
  isFeatures: boolean;
  /** Whether it is to have a pull request, and whether it is known to have got one. */
  pull: "none" | "wanted" | "opened";
  /** The run whose conversation is carried on, unless a revision has carried it on already. */
  run?: Run;
}

type Services = Pick<BatchServices, "store" | "batches">;

/** `id` is that of a run, of a revision, of a feature batch or of one of its runs. */
export async function branchOf(id: string, services: Services): Promise<OwnBranch> {
  if (isBatchId(id)) return branchOfBatch(id, services);
  const run = await services.store.open(id);
  const { role } = run.spec;
  const { batch_id } = roleFields(role);
  if (batch_id) {
    const coder =
      role.kind === "attempt" ? run : await unlessDamaged(services.store.find(run.plan.judges ?? ""));
    return { ...(await branchOfBatch(batch_id, services)), run: coder };
  }
  if (role.kind === "revision") return branchOfRevision(run, role);

  const { finished } = run.progress;
  if (!finished)
    throw new UserError(`Run ${id} is still under way.`, 409, {
      inTerminal: `Write to it with: sixphase send ${id} "…"`,
    });
  if (!finished.branch) {
    const inTerminal = run.plan.cannotFork ? "" : `Follow it up with: sixphase fork ${id} "…"`;
    throw new UserError(`Run ${id} made no branch, so there is nothing to revise.`, 409, { inTerminal });
  }
  return branchOfRun(run, finished.branch);
}

export function branchOfRun(run: Run, name: string): OwnBranch {
  const place = placeOf(run.spec.source, run.progress.finished?.pull_request);
  return { ...keptFrom(run), ...place, first: run.id, name, isFeatures: false, run };
}

export function branchOfRevision(run: Run, { first, base, clone, onto, marked }: Revision): OwnBranch {
  const place = placeOf(run.spec.source, onto.pull_request?.url ?? run.progress.finished?.pull_request);
  return {
    ...keptFrom(run),
    ...place,
    first,
    base,
    clone,
    name: onto.branch,
    isFeatures: marked !== undefined,
  };
}

export async function branchOfBatch(id: string, { batches }: Services): Promise<OwnBranch> {
  const { source, follows, coder, limits, known_failures, from_spec, profile } = (await batches.open(id))
    .spec;
  const place = placeOf(source, (await unlessDamaged(batches.savedRecord(id)))?.pull_request);
  return {
    ...place,
    base: place.clone ? place.base : isBranchName(follows) ? shortName(follows) : undefined,
    first: id,
    name: featuresBranch(source),
    workflow: coder.workflow.name,
    require: limits.require,
    known_failures,
    within: profile.detection?.within,
    frozen: {
      ...FROZEN_IN_A_BATCH,
      files: FROZEN_IN_A_BATCH.files.concat(from_spec?.file.toLowerCase() ?? []),
    },
    isFeatures: true,
  };
}

/** Once a clone's branch has been pushed, it is origin's copy that people add to. */
function placeOf(
  source: Source,
  pullRequest: string | null | undefined,
): Pick<OwnBranch, "repo" | "base" | "clone" | "pull"> {
  const { repo, branch, remote } = source.upstream ?? source;
  const pull = pullRequest ? "opened" : remote?.publish ? "wanted" : "none";
  return { repo, base: branch, clone: source.upstream && source.repo, pull };
}

function keptFrom({
  spec,
  plan,
}: Run): Pick<OwnBranch, "workflow" | "require" | "known_failures" | "within" | "frozen" | "isNarrowed"> {
  const { known_failures, detection } = spec.profile;
  const { frozen, isNarrowed } = plan;
  return {
    workflow: spec.workflow.name,
    require: spec.proof?.require,
    known_failures,
    within: detection?.within,
    frozen,
    isNarrowed,
  };
}
