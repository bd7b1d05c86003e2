import { type Activity, done } from "./step.js";

/** Phase 1: moves the messages that were waiting in the inbox into the transcript. */
export const deliver: Activity<"deliver"> = async (step, { from, ids }) => {
  const { run, services } = step;
  const fresh = ids.slice(run.progress.messages - from);
  for (const id of fresh) {
    step.emit({ type: "message", message_id: id, text: await services.store.message(run.id, id) });
  }
  return done(run.progress.messages + fresh.length);
};
