// A conversation is a run that can have no branch, and the turns that follow it. Each turn is a run of its own.

import { canWrite } from "../config/narrowing.js";
import { UserError } from "../errors.js";
import { admitRun } from "./admission.js";
import { carryOn, type Forking, type ForkRequest, keptFrom } from "./fork.js";
import { hasRepository } from "./no-repository.js";
import { type BranchOf, markRevision, revisionsOf, withBranchLock } from "./revisions.js";
import type { Run } from "./run.js";
import type { RunStore } from "./store.js";

export type TurnRequest = Omit<ForkRequest, "iteration" | "message"> & { text: string };

export function isConversation({ spec, plan }: Run): boolean {
  if (spec.role.kind === "turn") return true;
  const isAskedFor = spec.role.kind === "task" || (spec.role.kind === "fork" && !plan.judges);
  return isAskedFor && !(hasRepository(spec) && canWrite(spec.workflow));
}

/** Turns are marked and taken one at a time, just as the revisions of a branch are. */
export function turnsOf(first: string): BranchOf {
  return { repo: "", name: first };
}

/** Stores the next turn of the conversation that `named` is part of, whichever of its turns that is. */
export function nextTurn(
  named: Run,
  request: TurnRequest,
  services: Forking,
  idempotencyKey?: string,
): Promise<Run> {
  const { store, secrets } = services;
  const { role } = named.spec;
  const first = role.kind === "turn" ? role.first : named.id;
  const line = turnsOf(first);
  return withBranchLock(store, line, async () => {
    const twin = idempotencyKey && (await store.claimed(idempotencyKey));
    if (twin) return twin;
    const latest = await latestTurn(store, line, named);
    const { iteration } = latest.progress;
    const message = secrets.redact(request.text);
    const is_unattended = latest.plan.reach === "unattended" || undefined;
    const turn = {
      kind: "turn",
      first,
      of: latest.id,
      iteration,
      message,
      is_unattended,
      ...keptFrom(latest),
    } as const;
    const spec = await carryOn(latest, turn, request, services);
    const notices = message === request.text ? [] : ["The text held a secret, which has been redacted."];
    await markRevision(store, line, spec.id);
    return admitRun(store, { ...spec, task: message, notices }, idempotencyKey);
  });
}

async function latestTurn(store: RunStore, line: BranchOf, named: Run): Promise<Run> {
  const latest: Run = (await revisionsOf(store, line).next()).value ?? named;
  const { id, progress } = latest;
  if (!progress.finished)
    throw new UserError(`Run ${id} is still answering. Wait for it, or send it a message.`, 409, {
      inTerminal: `To write to it: sixphase send ${id} "…"`,
    });
  // Its task may be one that a guardrail has blocked.
  if (progress.iteration === 0)
    throw new UserError(
      `Run ${id} ended before it began, so there is nothing to follow up. Start a new run.`,
      409,
    );
  return latest;
}
