import { stating } from "../../config/repository.js";
import { effortOf } from "../../config/variants.js";
import { specFor } from "../../launch/pin.js";
import type { RunSpec } from "../../runs/spec.js";
import type { Services } from "../../services.js";
import { openSnapshot } from "../../workspace/snapshots.js";
import { inspectSource } from "../../workspace/source.js";
import { SHIPPED_SUITES } from "./read-suite.js";
import type { Trial } from "./record.js";
import type { Evaluation } from "./store.js";

/** The agent's run. Nothing hidden goes into it. */
export async function agentSpec(
  services: Services,
  { id: of, tasks, max_cost_usd }: Evaluation,
  { task: name, variant, run_id: id = "" }: Trial,
): Promise<RunSpec> {
  const index = tasks.indexOf(name);
  const { pinned, hide } = await services.evaluations.spec(of);
  const { task, setup, checks, origin } = await services.evaluations.task(of, index);
  const snapshot = { evaluation: of, index, task: name };
  const { source, entries, profile } = await inspectSource(
    await openSnapshot(services, snapshot),
    "HEAD",
    "any",
  );

  const workflow = { ...pinned.workflow, ...effortOf(variant) };
  const spec = specFor(
    { ...pinned, workflow },
    {
      id,
      task,
      source,
      entries,
      profile: stating(profile, { setup, checks }),
      level: { value: workflow.thinking_level, source: "request" },
    },
  );
  const hidden = [SHIPPED_SUITES, ...hide, ...(origin?.kind === "folder" ? [origin.repo] : [])];
  return {
    ...spec,
    source: { ...source, snapshot, hidden },
    trial: { kind: "evaluation", of, max_cost_usd },
  };
}

/** The run, with no model, that grades what the agent's run left. */
export async function graderSpec(
  { store, evaluations }: Services,
  { id: of, tasks }: Evaluation,
  { task: name, variant, run_id = "", grader_id: id = "" }: Trial,
): Promise<RunSpec> {
  const { spec } = await store.open(run_id);
  const { hidden_checks = [] } = await evaluations.task(of, tasks.indexOf(name));
  return {
    ...spec,
    id,
    created_at: new Date().toISOString(),
    task: `Grade ${name} under ${variant}`,
    opening: "",
    profile: stating(spec.profile, { checks: hidden_checks.map(({ command }) => command) }),
    workflow: { ...spec.workflow, name: "grader", mcp_servers: [] },
    mcp_servers: {},
    grades: { run_id },
  };
}
