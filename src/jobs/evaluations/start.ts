import { createHash } from "node:crypto";
import { findWorkflow } from "../../config/load.js";
import { silent } from "../../config/narrowing.js";
import { loadPrompts } from "../../config/prompts.js";
import { findRemote, type Remotes } from "../../config/remotes.js";
import { type Variant, variantOf } from "../../config/variants.js";
import { UserError } from "../../errors.js";
import { pinWorkflow, requireReady } from "../../runs/pin.js";
import { acceptAttachments } from "../../runs/uploads.js";
import { inspectSource } from "../../workspace/checkouts/source.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import { locate } from "../../workspace/git/location.js";
import { withheldTools } from "../evidence/withheld.js";
import { newEvaluationId } from "../ids.js";
import { type Resuming, resumeEvaluation } from "./control.js";
import { caveats, requireMeasurable } from "./measurable.js";
import type { Trial } from "./record.js";
import {
  type Evaluation,
  type EvaluationServices,
  type EvaluationStore,
  type PinnedTask,
  startsAlone,
} from "./store.js";
import type { StartEvaluation } from "./suite.js";

const DEFAULT_CAP_USD = 10;
const DEFAULT_PARALLEL = 2;
const MOST_TRIALS = 10_000;
const SEARCHED_FOR_A_TWIN = 20;

/** Starts an evaluation, or carries on with the same one if it is unfinished. Bad input costs nothing. */
export async function startEvaluation(
  request: StartEvaluation & { requested_by: string },
  services: EvaluationServices & Resuming & { workspaces: Pick<Workspaces, "sandbox"> },
): Promise<string> {
  const { settings, evaluations, store } = services;
  const { name, repeats = 1, hide = [], max_cost_usd } = request;
  const config = await services.loadConfig();
  const configured = findWorkflow(config, request.workflow ?? "coder");
  const workflow = silent(configured);
  const pinned = await pinWorkflow(workflow, config, services, request.requested_by);
  const variants = [...new Set<Variant>(request.variants ?? ["single-shot", variantOf(workflow)])];
  const count = request.tasks.length * variants.length * repeats;
  if (count > MOST_TRIALS) throw new UserError(`That is ${count} trials, and the limit is ${MOST_TRIALS}.`);
  requireMeasurable(pinned, request.tasks, services.workspaces);
  const { tasks, notices } = await pinTasks(
    request,
    config.service.remotes,
    workflow.context_budget,
    services,
  );
  requireReady(config, settings);

  const alone = tasks.some(startsAlone) ? loadPrompts(config, workflow, false) : undefined;
  const measured = [
    tasks,
    variants,
    repeats,
    workflow,
    pinned.models,
    pinned.prompts,
    ...(alone ? [alone] : []),
  ];
  const withheld = withheldTools(configured, services.tools);
  const ids = tasks.map(({ id }) => id);
  const evaluation: Evaluation = {
    id: newEvaluationId(),
    name,
    requested_by: request.requested_by,
    workflow: workflow.name,
    fingerprint: createHash("sha256").update(JSON.stringify(measured)).digest("hex"),
    status: "running",
    error: null,
    max_cost_usd: max_cost_usd ?? DEFAULT_CAP_USD,
    parallel: request.parallel ?? DEFAULT_PARALLEL,
    variants,
    tasks: ids,
    trials: interleave(ids, variants, repeats),
    model_errors_in_a_row: 0,
    notices: [...config.warnings, ...notices, ...caveats(workflow, request.tasks, withheld, settings)],
    created_at: new Date().toISOString(),
    finished_at: null,
  };
  const id = await store.storage.exclusive("evaluation-starts", async () => {
    const twin = request.fresh ? undefined : await unfinishedTwin(evaluation, evaluations);
    if (!twin)
      await evaluations.create(evaluation, { pinned, prompts_without_repository: alone, hide }, tasks);
    return (twin ?? evaluation).id;
  });
  await resumeEvaluation(services, id, max_cost_usd);
  return id;
}

/** Every variant gets a task before any gets the next, and they take turns to go first. So a cap cuts them evenly. */
export function interleave(tasks: readonly string[], variants: readonly Variant[], repeats: number): Trial[] {
  const rounds = Array.from({ length: repeats }, (_, index) =>
    tasks.map((task) => ({ task, repeat: index + 1 })),
  );
  return rounds.flat().flatMap(({ task, repeat }, turn) => {
    const first = turn % variants.length;
    return [...variants.slice(first), ...variants.slice(0, first)].map(
      (variant): Trial => ({ task, variant, repeat, status: "pending" }),
    );
  });
}

async function pinTasks(
  { tasks }: StartEvaluation,
  remotes: Remotes,
  contextBudget: number,
  { settings, secrets, tokens }: Pick<EvaluationServices, "settings" | "secrets" | "tokens">,
): Promise<{ tasks: PinnedTask[]; notices: string[] }> {
  const pin = async (repo: string, ref: string): Promise<PinnedTask["origin"]> => {
    const location = await locate(repo, settings.repos);
    // Fetching hundreds of commits would take too long, so each waits for its first trial.
    if (location.kind === "url" && /^[\da-f]{40}$/.test(ref))
      return { ...location, commit: ref, remote: findRemote(remotes, location.repo) };
    const { source } = await inspectSource(repo, ref, settings.repos, { remotes, tokens });
    return { repo: source.repo, kind: source.kind, commit: source.commit, remote: source.remote };
  };
  const origins = new Map<string, PinnedTask["origin"]>();
  const pinned: PinnedTask[] = [];
  const notices: string[] = [];
  for (const { repo, ref = "HEAD", attachments: uploads = [], ...task } of tasks) {
    const key = JSON.stringify([repo, ref]);
    try {
      if (repo && !origins.has(key)) origins.set(key, await pin(repo, ref));
      const { attachments, images, notices: own } = acceptAttachments(uploads, contextBudget, secrets);
      const encoded = Object.fromEntries(
        [...images].map(([hash, bytes]) => [hash, bytes.toString("base64")]),
      );
      const attached = uploads.length > 0 ? { attachments, images: encoded } : undefined;
      notices.push(...own.map((notice) => `${task.id}: ${notice}`));
      pinned.push({ ...task, task: secrets.redact(task.task), origin: origins.get(key), attached });
    } catch (error) {
      throw error instanceof UserError ? new UserError(`${task.id}: ${error.message}`, error.status) : error;
    }
  }
  return { tasks: pinned, notices };
}

async function unfinishedTwin(
  { fingerprint }: Evaluation,
  evaluations: EvaluationStore,
): Promise<Evaluation | undefined> {
  for (const id of (await evaluations.page({ limit: SEARCHED_FOR_A_TWIN })).names) {
    const other = await evaluations.find(id).catch(() => undefined); // One in a newer format is no twin.
    if (other?.fingerprint !== fingerprint) continue;
    return other.status === "completed" || other.halt === "cancelled" ? undefined : other;
  }
  return undefined;
}
