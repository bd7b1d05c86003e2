import type { Config } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import { effortOf, variantOf } from "../config/variants.js";
import type { Workflow } from "../config/workflows.js";
import { newRunId } from "../runs/id.js";
import type { RunSpec } from "../runs/spec.js";
import type { Services } from "../services.js";
import { flagOf } from "./flags.js";

/** Makes the spec for one way of running the same job. */
type Pin = (workflow: Workflow) => RunSpec;

/**
 * Asks the flag which variant is live, and draws whether the other shadows this run. Both answers
 * go into the spec, so nothing reads the flag again.
 */
export async function pinExperiment(
  workflow: Workflow,
  pin: Pin,
  config: Config,
  { flags, settings }: Services,
): Promise<RunSpec> {
  const { shadow } = workflow;
  if (!shadow) return pin(workflow);
  const flag = flagOf(workflow.name);
  const { value, provider, failure } = await flags.read(flag, shadow.live === true, config);
  const candidate = { ...workflow, ...effortOf(shadow.variant) };
  const [live, other] = value ? [candidate, workflow] : [workflow, candidate];

  const spec = pin(live);
  if (value) spec.thinking_level_source = "flag";
  if (failure)
    spec.notices.push(
      `The flag ${flag} could not be read from ${provider}, so workflows.yaml decided. ${failure}`,
    );
  spec.experiment = { flag, value, decided_by: failure ? "config" : provider };

  if (Math.random() < shadow.share && variantOf(live) !== variantOf(other)) {
    const budget = { max_cost_usd: shadow.max_cost_usd ?? other.max_cost_usd };
    const pinned = pin(isolated({ ...other, ...budget }, settings));
    spec.experiment.shadow = {
      ...pinned,
      id: newRunId(),
      notices: [],
      trial: { kind: "shadow", of: spec.id },
    };
  }
  return spec;
}

/** For a trial: it has nobody to ask. */
export function unattended(workflow: Workflow): Workflow {
  return { ...workflow, permissions: { ...workflow.permissions, ask_user: false }, plan_review: false };
}

/** For a shadow: it also has no way to touch anything outside its checkout. */
export function isolated(workflow: Workflow, { sandbox }: Settings): Workflow {
  const { permissions } = workflow;
  return unattended({
    ...workflow,
    permissions: {
      ...permissions,
      net_access: false,
      shell_exec: sandbox !== "none" && permissions.shell_exec,
      packages: sandbox !== "none" && permissions.packages,
    },
    sandbox: { ...workflow.sandbox, network: false },
    hooks: { run_start: [], before_tool: [], after_tool: [], before_finish: [] },
    mcp_servers: [],
  });
}
