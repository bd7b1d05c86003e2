import { suggest } from "../config/choices.js";
import { findWorkflow } from "../config/load.js";
import { isolated, silent, within } from "../config/narrowing.js";
import type { Workflow } from "../config/workflows.js";
import { UserError } from "../errors.js";
import { totalTokens } from "../models/cost.js";
import { unlessDamaged } from "../storage/damage.js";
import { hasRepository } from "./no-repository.js";
import { filesOnly } from "./past.js";
import { type Pinning, pinWorkflow, specFor } from "./pin.js";
import type { Role } from "./role.js";
import type { Run } from "./run.js";
import type { RunSpec } from "./spec.js";
import type { RunStore } from "./store.js";

export interface ChildRequest {
  id: string;
  workflow: string;
  task: string;
  /** The names at the top of the parent's files. */
  entries: string[];
}

/** Stores a run that starts from another's files, with no grant that the other lacks, and on what is left of its caps. */
export async function createChild(
  parent: Run,
  request: ChildRequest,
  services: Pinning & { store: RunStore },
): Promise<Run> {
  const spec = await pinChild(parent, request, services);
  await services.store.copyPast(parent, spec.id, filesOnly);
  // It takes its waiting parent's place, so a full service does not turn it away.
  return services.store.create(spec);
}

/** The parent's log has this key once it has been charged for a child that has ended. */
export function returnKey(childId: string): string {
  return `end of ${childId}`;
}

/** Names the part of a step that stores a child's id, which it does before it creates the child. */
export const CHILD_OF = "child of ";

/** A child that exists, and that its parent has not heard back from. A crash can leave one that no event names. */
export async function strayChild(store: RunStore, parent: Run): Promise<Run | undefined> {
  for (const id of parent.resultsOfParts(CHILD_OF) as string[]) {
    const child = parent.has(returnKey(id)) ? undefined : await unlessDamaged(store.find(id));
    if (child) return child;
  }
  return undefined;
}

/** Whether a run has been cancelled, by itself or with its parent. */
export async function isCalledOff(store: RunStore, { id, plan: { parentId } }: Run): Promise<boolean> {
  return (await store.isCancelled(id)) || (parentId !== undefined && (await store.isCancelled(parentId)));
}

async function pinChild(
  parent: Run,
  { id, workflow: name, task, entries }: ChildRequest,
  services: Pinning,
): Promise<RunSpec> {
  const { settings, secrets, tools } = services;
  const {
    source,
    profile,
    guardrails,
    workflow: { delegates = [] },
  } = parent.spec;
  if (!delegates.includes(name))
    throw new UserError(`You cannot delegate to "${name}". ${suggest(name, delegates)}`);
  const config = await services.loadConfig();
  const allowed = within(parent.workflow, findWorkflow(config, name));
  const byReach = {
    attended: allowed,
    unattended: allowed,
    silent: silent(allowed),
    isolated: isolated(allowed, settings),
  };
  const pinned = await pinWorkflow(
    onWhatIsLeft(parent, byReach[parent.plan.reach]),
    config,
    services,
    parent.spec.requested_by,
    { hasRepository: hasRepository(parent.spec) },
  );
  const role: Role = { kind: "child", of: parent.id, parent: parent.spec.role };
  return {
    ...specFor(pinned, { id, role, task: secrets.redact(task), source, profile, entries }, tools),
    guardrails,
    proof: parent.spec.proof && {},
  };
}

function onWhatIsLeft({ spec, progress }: Run, child: Workflow): Workflow {
  const { max_cost_usd, max_total_tokens } = spec.workflow;
  const { spent, usage, unconfirmed } = progress;
  const dollars = Math.max(0, max_cost_usd - spent - unconfirmed.usd);
  const tokens = max_total_tokens && Math.max(1, max_total_tokens - totalTokens(usage) - unconfirmed.tokens);
  return {
    ...child,
    max_cost_usd: Math.min(child.max_cost_usd, Number(dollars.toFixed(8))),
    max_total_tokens: tokens ? Math.min(tokens, child.max_total_tokens ?? tokens) : child.max_total_tokens,
  };
}
