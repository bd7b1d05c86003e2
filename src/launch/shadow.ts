import type { ShadowCall } from "../loop/protocol.js";
import { imagesOf } from "../runs/attachments.js";
import { recordOf } from "../runs/record.js";
import { verdictOn } from "../runs/verdict.js";
import { ensureStarted, type Platform } from "./orchestration.js";

/** Runs once the real run has ended, so it cannot compete with it. Says whether there is a shadow. */
export async function startShadow(platform: Platform, { runId }: ShadowCall): Promise<boolean> {
  const real = await platform.store.open(runId);
  const spec = real.spec.experiment?.shadow;
  if (!spec || !["succeeded", "failed"].includes(verdictOn(recordOf(real)))) return false;
  await platform.store.copyImages(runId, spec.id, imagesOf(spec.attachments));
  // It is not admitted, so it takes no real run's place.
  const shadow = await platform.store.create({ ...spec, created_at: new Date().toISOString() });
  if (!platform.settings.exitsSoon) await ensureStarted(platform, shadow);
  return true;
}
