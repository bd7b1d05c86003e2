import { stating } from "../../config/repository.js";
import { effortOf } from "../../config/variants.js";
import { privateStart } from "../../runs/no-repository.js";
import { type Assignment, specFor } from "../../runs/pin.js";
import type { RunSpec } from "../../runs/spec.js";
import { inspectSource } from "../../workspace/checkouts/source.js";
import { SHIPPED_SUITES } from "./read-suite.js";
import type { Trial } from "./record.js";
import { openSnapshot } from "./snapshots.js";
import { type Evaluation, type EvaluationServices, startsAlone, taskIn } from "./store.js";

/** The agent's run. Nothing hidden goes into it. */
export async function agentSpec(
  services: Pick<EvaluationServices, "store" | "evaluations" | "settings" | "tools" | "tokens">,
  evaluation: Evaluation,
  { task: name, variant, run_id: id = "" }: Trial,
): Promise<RunSpec> {
  const place = taskIn(evaluation, name);
  const { pinned, prompts_without_repository, hide } = await services.evaluations.spec(evaluation.id);
  const stored = await services.evaluations.task(evaluation.id, place.index);
  const { task, setup, checks, origin, attached: { attachments = [], images: encoded = {} } = {} } = stored;
  const images = new Map(Object.entries(encoded).map(([hash, data]) => [hash, Buffer.from(data, "base64")]));
  const start = startsAlone(stored)
    ? privateStart(attachments, images)
    : await inspectSource(await openSnapshot(services, place), "HEAD", "any");
  await services.store.saveInputs(id, images, start);

  const { source, entries, profile } = start;
  const prompts = (startsAlone(stored) && prompts_without_repository) || pinned.prompts;
  const workflow = { ...pinned.workflow, ...effortOf(variant) };
  const hidden = [SHIPPED_SUITES, ...hide, ...(origin?.kind === "folder" ? [origin.repo] : [])];
  const assignment: Assignment = {
    id,
    role: { kind: "trial", task: place },
    task,
    source: { ...source, hidden },
    entries,
    attachments,
    profile: stating(profile, { setup, checks }),
    level: { value: workflow.thinking_level, source: "request" },
  };
  return specFor({ ...pinned, workflow, prompts }, assignment, services.tools);
}

/** The run, with no model, that grades what the agent's run left. */
export async function graderSpec(
  { store, evaluations }: Pick<EvaluationServices, "store" | "evaluations">,
  evaluation: Evaluation,
  { task: name, variant, run_id = "", grader_id: id = "" }: Trial,
): Promise<RunSpec> {
  const graded = await store.open(run_id);
  const { spec } = graded;
  await store.copyInputs(graded, id);
  const task = taskIn(evaluation, name);
  const { setup, hidden_checks = [] } = await evaluations.task(evaluation.id, task.index);
  return {
    ...spec,
    id,
    role: { kind: "check", of: run_id, by: { kind: "grader", task } },
    created_at: new Date().toISOString(),
    task: `Grade ${name} under ${variant}`,
    opening: "",
    // The run of a workflow that cannot write has had no setup.
    profile: stating(spec.profile, { setup, checks: hidden_checks.map(({ command }) => command) }),
    workflow: {
      ...spec.workflow,
      name: "grader",
      mcp_servers: [],
      answer_check: undefined,
      output_schema: undefined,
    },
    mcp_servers: {},
  };
}
