// The last thing that a batch from a spec does. Each part of the spec has an auditor of its own, one after another.

import { newRunId } from "../../runs/id.js";
import type { Run } from "../../runs/run.js";
import type { RunStore } from "../../runs/store.js";
import { DamagedError, orDamage, unlessDamaged } from "../../storage/damage.js";
import type { Batch } from "./batch.js";
import type { Audit } from "./board.js";
import { auditorSpec, describePart } from "./briefs.js";
import { type Driving, drive } from "./drive.js";
import type { BatchRecord } from "./record.js";
import { isMarked, standings } from "./schedule.js";

/** Starts on the first part that has no findings for the tip, if there is one. An earlier batch's findings stand. */
export async function auditNextPart({ store }: Driving, batch: Batch): Promise<boolean> {
  const { spec, board, state } = batch;
  if (spec.prelude || !standings(spec, board).some(isMarked)) return false;
  const parts = partsAudited(batch);
  for (const index of spec.spec_parts?.keys() ?? []) {
    const part = parts[index];
    if (
      part &&
      (part.batch_id === spec.id ||
        (await unlessDamaged(store.record(part.run_id)))?.stop_reason === "answered")
    )
      continue;
    const next = { run_id: newRunId(), batch_id: spec.id };
    await board.record({ audit: { tree: state.tip.tree, parts: parts.toSpliced(index, 1, next) } });
    return true;
  }
  return false;
}

/** The auditor that is at work, if one is. */
export async function auditorUnderWay(services: Driving, batch: Batch): Promise<Run | undefined> {
  const parts = batch.board.audit?.parts ?? [];
  const index = parts.findLastIndex(({ batch_id }) => batch_id === batch.spec.id);
  const id = parts[index]?.run_id;
  const run = id && (await drive(services, batch, id, async () => auditorSpec(id, batch, index, services)));
  return run && !(run instanceof DamagedError) && !run.progress.finished ? run : undefined;
}

export function auditRecord(store: RunStore, batch: Batch): Promise<BatchRecord["audit"]> {
  const parts = batch.spec.from_spec ? partsAudited(batch) : [];
  return Promise.all(
    parts.map(async ({ run_id }, index) => {
      const record = await orDamage(store.record(run_id));
      const part = describePart(batch.spec, index);
      if (record instanceof DamagedError) return { run_id, part, findings: null, error: record.reason };
      const { stop_reason, answer = null, error = null, notices = [] } = record ?? {};
      const findings = stop_reason === "answered" ? [answer, ...notices].join("\n\n") : null;
      return { run_id, part, findings, error, delay: record?.delay ?? undefined };
    }),
  );
}

function partsAudited({ board }: Batch): Audit["parts"] {
  return board.audit && board.audit.tree === board.batch?.tip.tree ? board.audit.parts : [];
}
