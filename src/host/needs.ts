// A program's runs and evaluations can be worked on only where its code is.

import type { Services } from "../app.js";
import { isEvaluationId } from "../jobs/ids.js";
import { isRunId } from "../runs/id.js";
import { LeftForProgram } from "../runs/left-for-program.js";
import type { RunSpec } from "../runs/spec.js";
import type { AllLazy } from "../system/lazy.js";

export type Pinned = Pick<RunSpec, "workflow" | "models">;

/** What a run or an evaluation has pinned. Undefined for other work, and for what cannot be read, which a step reports. */
export function pinnedBy(id: string, services: AllLazy<Services>): Promise<Pinned | undefined> {
  const read = async (): Promise<Pinned | undefined> => {
    if (isEvaluationId(id)) return (await (await services.evaluations()).spec(id)).pinned;
    const spec = isRunId(id) ? (await (await services.store()).find(id))?.spec : undefined;
    const by = spec?.role.kind === "check" ? spec.role.by : undefined;
    // A grader has no workflow of the program's, but is the work of whoever has its evaluation.
    return by?.kind === "grader" ? pinnedBy(by.task.evaluation.id, services) : spec;
  };
  return read().catch(() => undefined);
}

/** Why this process must leave the work alone. Ending it takes nothing of a program's. */
export async function reasonToLeave(id: string, services: AllLazy<Services>): Promise<string | undefined> {
  const pinned = await pinnedBy(id, services);
  const lack = pinned && (await services.lackOf())(pinned);
  if (!lack || (await isEnding(id, services))) return undefined;
  return new LeftForProgram(id, lack).message;
}

async function isEnding(id: string, services: AllLazy<Services>): Promise<boolean> {
  if (isEvaluationId(id)) return (await (await services.evaluations()).find(id))?.halt === "cancelled";
  const store = await services.store();
  const run = await store.open(id);
  return Boolean(run.progress.finished) || (await import("../runs/child.js")).isCalledOff(store, run);
}
