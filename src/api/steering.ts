import * as steering from "../jobs/steering.js";
import { LeftForProgram } from "../runs/left-for-program.js";
import { cancelDamaged, ensureStarted, wake } from "../runs/orchestration.js";
import { DamagedError, orDamage } from "../storage/damage.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";

const TO_STEER = ["store", "durable", "secrets"] as const;

export const sendMessage = handle(
  ROUTES.sendMessage,
  TO_STEER,
  async ({ run, headers, body, caller }, services) => {
    const speaker = { by: caller.name, key: headers["Idempotency-Key"] || undefined };
    const id = await steering.sendMessage(services, run, body.text, speaker);
    await steering.answerByMessage(services, run, speaker, id);
    return { id };
  },
);

export const answerApproval = handle(
  ROUTES.answerApproval,
  TO_STEER,
  async ({ run, params, headers, body, caller }, services) => {
    const speaker = { by: caller.name, key: headers["Idempotency-Key"] || undefined };
    await steering.answerApproval(services, run, params.approval_id, body, speaker);
    return { id: params.approval_id, decision: body.decision };
  },
);

export const cancelRun = handle(ROUTES.cancelRun, TO_STEER, async ({ params: { id }, caller }, platform) => {
  const { store } = platform;
  const run = await orDamage(store.open(id));
  if (run instanceof DamagedError) {
    if ((await store.isOver(id)) && !(await store.isCancelled(id))) throw run;
    await cancelDamaged(platform, id);
    return {
      id,
      status: "cancelled" as const,
      error: run.of(`Run ${id}`, "The run has been given up.").message,
    };
  }
  if (!(await steering.cancelFor(platform, run, caller.name))) throw new steering.RunEnded(run);
  return store.currentRecord(run);
});

/** Makes sure that an unfinished run is being worked on. It does no harm to one that already is. */
export const resumeRun = handle(ROUTES.resumeRun, "all", async ({ run }, platform) => {
  if (!run.progress.finished) {
    const damage = await platform.store.engineDamage(run.id);
    if (damage) throw damage;
    const lack = !(await platform.store.isCancelled(run.id)) && platform.lackOf(run.spec);
    if (lack) throw new LeftForProgram(run.id, lack);
    await ensureStarted(platform, run);
    await wake(platform.durable, run.id);
  }
  return platform.store.currentRecord(run);
});
