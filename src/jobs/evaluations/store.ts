import pLimit from "p-limit";
import { z } from "zod";
import type { Variant } from "../../config/variants.js";
import { UserError } from "../../errors.js";
import type { Attachment } from "../../runs/attachments.js";
import type { PinnedWorkflow } from "../../runs/pin.js";
import type { EvaluationTask } from "../../runs/role.js";
import { DamagedError, orDamage } from "../../storage/damage.js";
import { getDocument, toDocument } from "../../storage/format.js";
import type { Listing, Storage } from "../../storage/storage.js";
import { isWholeBundle } from "../../workspace/git/bundle.js";
import type { Source } from "../../workspace/git/location.js";
import { damageOfJob } from "../damage.js";
import { isEvaluationId } from "../ids.js";
import type { JobServices } from "../services.js";
import { withTrueEnding } from "./ending.js";
import { type EvaluationRecord, evaluationSchema, type Trial } from "./record.js";
import type { Task } from "./suite.js";

/** A task whose ref has been resolved. One with neither an origin nor `files` has no repository. */
export interface PinnedTask extends Omit<Task, "repo" | "ref" | "attachments"> {
  /** `images` are in base64, by hash. */
  attached?: { attachments: Attachment[]; images: Record<string, string> };
  origin?: Pick<Source, "repo" | "kind" | "commit" | "remote">;
}

/** What every trial is made from. It never changes, so a resumed evaluation measures the same thing. */
export interface EvaluationSpec {
  pinned: PinnedWorkflow;
  /** Present if some task has no repository. */
  prompts_without_repository?: PinnedWorkflow["prompts"];
  hide: string[];
}

export interface Evaluation
  extends Pick<
    EvaluationRecord,
    | "id"
    | "name"
    | "requested_by"
    | "cancelled_by"
    | "workflow"
    | "status"
    | "error"
    | "max_cost_usd"
    | "notices"
    | "created_at"
    | "finished_at"
  > {
  /** Equal for evaluations that would measure the same thing. */
  fingerprint: string;
  variants: Variant[];
  tasks: string[];
  parallel: number;
  /** In the order in which they are to start. */
  trials: Trial[];
  /** Set when no more trials may start, to the status that it ends with. */
  halt?: "stopped" | "cancelled";
  model_errors_in_a_row: number;
}

export interface EvaluationServices extends JobServices {
  evaluations: EvaluationStore;
}

export function startsAlone({ origin, files }: PinnedTask): boolean {
  return !origin && !files;
}

export function taskIn({ id, max_cost_usd, tasks }: Evaluation, name: string): EvaluationTask {
  return { evaluation: { id, max_cost_usd }, index: tasks.indexOf(name), name };
}

const WRITTEN_AT_ONCE = 16;

const STATE_SHAPE = evaluationSchema
  .pick({ id: true, status: true, trials: true, notices: true, finished_at: true })
  .extend({ variants: z.array(z.string()), tasks: z.array(z.string()) });
const SPEC_SHAPE = z.object({ pinned: z.object({ workflow: z.object({}) }), hide: z.array(z.string()) });
const TASK_SHAPE = z.object({ id: z.string(), task: z.string() });

/** Knows where each part of an evaluation is stored. */
export class EvaluationStore {
  constructor(private readonly storage: Storage) {}

  /** The state goes last, since an evaluation exists once it has one. */
  async create(evaluation: Evaluation, spec: EvaluationSpec, tasks: readonly PinnedTask[]): Promise<void> {
    const folder = `evaluations/${evaluation.id}`;
    await pLimit(WRITTEN_AT_ONCE).map(tasks, (task, index) =>
      this.storage.put(`${folder}/tasks/${index}.json`, toDocument(task)),
    );
    await this.storage.put(`${folder}/spec.json`, toDocument(spec));
    await this.save(evaluation);
  }

  async find(id: string): Promise<Evaluation | undefined> {
    const stored = isEvaluationId(id)
      ? await this.#read<Evaluation>(id, "state.json", STATE_SHAPE)
      : undefined;
    // Earlier releases called any that had come to its end completed.
    return stored && withTrueEnding(stored);
  }

  async open(id: string): Promise<Evaluation> {
    return (await this.find(id)) ?? missing(id);
  }

  /** Whatever saves an evaluation has opened it this way. */
  async withLock<T>(id: string, work: (evaluation: Evaluation) => Promise<T>): Promise<T> {
    if (!isEvaluationId(id)) missing(id);
    return this.storage.exclusive(`evaluations/${id}`, async () => work(await this.open(id)));
  }

  save(evaluation: Evaluation): Promise<void> {
    return this.storage.put(`evaluations/${evaluation.id}/state.json`, toDocument(evaluation));
  }

  async spec(id: string): Promise<EvaluationSpec> {
    return (await this.#read<EvaluationSpec>(id, "spec.json", SPEC_SHAPE)) ?? missing(id);
  }

  async task(id: string, index: number): Promise<PinnedTask> {
    return (await this.#read<PinnedTask>(id, `tasks/${index}.json`, TASK_SHAPE)) ?? missing(id);
  }

  /** The files that a task starts from, as a git bundle. */
  async snapshot(id: string, index: number): Promise<Buffer | undefined> {
    const key = `evaluations/${id}/tasks/${index}.bundle`;
    const bundle = await this.storage.get(key);
    if (!bundle || isWholeBundle(bundle)) return bundle;
    // This becomes a trial's reason, and the terminal follows those with the command that resumes.
    const remedy = "Delete the file, and resuming the evaluation makes it again.";
    throw new DamagedError(key, "is not a whole bundle", `Evaluation ${id}`, remedy);
  }

  saveSnapshot(id: string, index: number, bundle: Buffer): Promise<void> {
    return this.storage.put(`evaluations/${id}/tasks/${index}.bundle`, bundle);
  }

  /** Newest first. */
  page(page?: { limit: number; from?: string }): Promise<Listing> {
    return this.storage.list("evaluations", page);
  }

  async remove(id: string): Promise<void> {
    await this.storage.remove(`evaluations/${id}/state.json`);
    await this.storage.remove(`evaluations/${id}`);
  }

  async #read<T>(id: string, name: string, shape: z.ZodType): Promise<T | undefined> {
    const stored = await orDamage(getDocument<T>(this.storage, `evaluations/${id}/${name}`, shape));
    if (stored instanceof DamagedError) throw await damageOfJob(this.storage, id, stored);
    return stored;
  }
}

function missing(id: string): never {
  throw new UserError(`There is no evaluation "${id}".`, 404, { inTerminal: '"sixphase eval" lists them.' });
}
