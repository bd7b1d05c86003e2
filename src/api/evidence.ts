import { UserError } from "../errors.js";
import { type Label, saveLabel } from "../jobs/evidence/labels.js";
import { buildReport } from "../jobs/evidence/report.js";
import { trajectoryOf } from "../jobs/evidence/trajectory.js";
import { triage } from "../jobs/evidence/triage.js";
import { handle } from "./handler.js";
import { ROUTES } from "./routes.js";

export const getReport = handle(
  ROUTES.getReport,
  ["store", "loadConfig"],
  async ({ query }, { store, loadConfig }) => {
    const { workflow, since } = query;
    const { report } = (await loadConfig()).service;
    return buildReport(store, { workflow, since: since ? Date.parse(since) : undefined }, report);
  },
);

export const triageRun = handle(ROUTES.triageRun, "all", ({ run, body }, platform) =>
  triage(run, body.max_cost_usd ?? 1, platform),
);

export const correctLabel = handle(
  ROUTES.correctLabel,
  ["store", "secrets"],
  async ({ run, body }, { store, secrets }) => {
    if (run.progress.finished?.status !== "failed")
      throw new UserError(`Run ${run.id} has not failed, so it takes no label.`, 409);
    const reason = secrets.redact(body.reason ?? "");
    const label: Label = {
      run_id: run.id,
      class: body.class,
      source: "corrected",
      reason,
      events: [],
      cost_usd: 0,
    };
    await saveLabel(store.storage, label);
    return label;
  },
);

export const getTrajectory = handle(
  ROUTES.getTrajectory,
  ["store", "secrets"],
  async ({ params, query }, { store, secrets }) => {
    const run = await store.openOnce(params.id);
    // Again, since the service may know secrets now that it did not when the run was stored.
    return secrets.redactAll(trajectoryOf(run, query.format) as { metadata: { id: string } });
  },
);
