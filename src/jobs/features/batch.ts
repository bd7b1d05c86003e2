import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { z } from "zod";
import { branchPrefix } from "../../config/commits.js";
import { UserError } from "../../errors.js";
import { forgetDescendants } from "../../runs/family-marks.js";
import type { PinnedWorkflow } from "../../runs/pin.js";
import { ledgerOfBatch } from "../../runs/role.js";
import { DamagedError, orDamage } from "../../storage/damage.js";
import { getDocument, toDocument } from "../../storage/format.js";
import type { Listing, SendToQueue, Storage } from "../../storage/storage.js";
import { Unreadable } from "../../storage/unreadable.js";
import type { Workspaces } from "../../workspace/checkouts/workspaces.js";
import type { Source } from "../../workspace/git/location.js";
import type { JobCue, JobSettings } from "../config.js";
import { damageOfJob } from "../damage.js";
import { isBatchId } from "../ids.js";
import type { JobServices } from "../services.js";
import { type Basis, type BatchState, BOARDS, Board, type BoardChange, boardKey } from "./board.js";
import type { BatchRecord } from "./record.js";
import { RECORD_SHAPE, SPEC_SHAPE } from "./shapes.js";
import { upgradeRecord, withTodaysCues } from "./upgrade.js";

export const RETRY_QUEUE = "feature-retries";

/** Everything that a batch pins when it starts. */
export interface BatchSpec extends Basis {
  id: string;
  created_at: string;
  source: Source;
  /** The user's branch, or commit. Absent before format 5. */
  follows?: string;
  /** That branch had no commit yet. */
  began_unborn?: true;
  only?: string[];
  known_failures?: "accept";
  is_unattended?: true;
  limits: JobSettings["features"];
  coder: PinnedWorkflow<JobCue>;
  critic: PinnedWorkflow<JobCue>;
  from_spec?: {
    file: string;
    /** The user's own commit lacks the file as they gave it. */
    is_uncommitted: boolean;
    planner: PinnedWorkflow<JobCue>;
    auditor: PinnedWorkflow<JobCue>;
  };
  notices: string[];
}

export class Batch {
  constructor(
    private readonly pinned: BatchSpec,
    readonly board: Board,
  ) {}

  /** With its latest basis. */
  get spec(): BatchSpec {
    const { basis } = this.board;
    return basis?.batch_id === this.pinned.id
      ? { ...this.pinned, prelude: undefined, ...basis }
      : this.pinned;
  }

  /** Only for a batch that is live, under the board's lock. */
  get state(): BatchState {
    const state = this.board.liveBatch;
    if (state?.id !== this.pinned.id) throw new Error(`Batch ${this.pinned.id} has ended.`);
    return state;
  }

  /** What is at the top of the repository, as far as an agent is told. */
  get entries(): string[] {
    return [...new Set([...this.spec.entries, ...(this.state.new_entries ?? [])])];
  }

  /** Changes its state, in one step with the rest. New notices are added to the old. */
  update(state: Partial<BatchState>, rest: BoardChange = {}): Promise<void> {
    const notices = [...new Set([...(this.state.notices ?? []), ...(state.notices ?? [])])].slice(
      0,
      MOST_NOTICES,
    );
    const has_staged = this.state.has_staged || Boolean(state.staging);
    return this.board.record({ ...rest, batch: { ...this.state, ...state, notices, has_staged } });
  }

  /** The first reason stands. */
  halt(error: string, rest?: BoardChange): Promise<void> {
    return this.update({ halt: this.state.halt ?? { status: "failed", error } }, rest);
  }
}

/** With the subfolder, which decides the checks that are detected. */
export function repoAsGiven({ source, profile }: BatchSpec): string {
  return source.kind === "folder" ? join(source.repo, profile.detection?.within ?? "") : source.repo;
}

/** Where what is staged waits. Each only moves forward, so every commit that a run started from stays within reach. */
export function stagingBranch({ spec, state: { id, evictions = 0 } }: Batch): string {
  return `${branchPrefix(spec.source)}${id}-${evictions}`;
}

export interface BatchServices extends JobServices {
  batches: BatchStore;
  workspaces: Pick<Workspaces, "sandbox">;
  sendToQueue: SendToQueue;
}

const MOST_NOTICES = 50;
const KEPT_IN_MEMORY = 16;

/** Knows where batches and boards are stored. */
export class BatchStore {
  readonly #boards = new LRUCache<string, Board>({
    max: KEPT_IN_MEMORY,
    memoMethod: (key) => new Board(this.storage, key),
  });
  readonly #specs = new LRUCache<string, BatchSpec>({ max: KEPT_IN_MEMORY });

  constructor(private readonly storage: Storage) {}

  async board(repo: string): Promise<Board> {
    const board = await orDamage(this.#boardAt(boardKey(repo)));
    if (!(board instanceof DamagedError)) return board;
    throw board.of(
      `The attempt history of ${repo}`,
      "Restore it from a backup. Or cancel any batch under way there and delete the file: features that pass stay marked, and the others get their attempts afresh.",
    );
  }

  /** The board on which a batch is live, for when its spec cannot say which that is. */
  async boardWith(id: string): Promise<Board | undefined> {
    for (const name of (await this.storage.list(BOARDS)).names) {
      const board = await new Unreadable().skip(this.#boardAt(`${BOARDS}/${name}`));
      if (board?.liveBatch?.id === id) return board;
    }
    return undefined;
  }

  create(spec: BatchSpec): Promise<void> {
    return this.storage.put(`batches/${spec.id}/spec.json`, toDocument(spec));
  }

  async find(id: string): Promise<Batch | undefined> {
    const spec = this.#specs.get(id) ?? (await this.#load(id));
    if (!spec) return undefined;
    this.#specs.set(id, spec);
    const board = await this.board(spec.source.repo);
    if (board.batch?.id === id || !(await this.#isUnderWay(id))) return new Batch(spec, board);
    throw await damageOfJob(
      this.storage,
      id,
      new DamagedError(boardKey(spec.source.repo), "has lost this batch"),
    );
  }

  async open(id: string): Promise<Batch> {
    const batch = await this.find(id);
    if (!batch) throw new UserError(`There is no feature batch "${id}".`, 404);
    return batch;
  }

  /** Keeps a batch's record as it was at its end, since later batches change the board. */
  saveRecord(record: BatchRecord): Promise<void> {
    return this.storage.put(`batches/${record.id}/record.json`, toDocument(record));
  }

  async savedRecord(id: string): Promise<BatchRecord | undefined> {
    const saved = await this.#read<BatchRecord>(id, "record.json", RECORD_SHAPE);
    return saved ? upgradeRecord(saved) : undefined;
  }

  /** Newest first. */
  page(page: { limit: number; from?: string }): Promise<Listing> {
    return this.storage.list("batches", page);
  }

  async ids(): Promise<string[]> {
    return (await this.storage.list("batches")).names;
  }

  /** The attempt history stays on the board. */
  async remove(id: string): Promise<void> {
    this.#specs.delete(id);
    await forgetDescendants(this.storage, id);
    await this.storage.remove(`batches/${id}`);
  }

  /** By what it has stored apart from the board: it has spent something, and has not ended. */
  async #isUnderWay(id: string): Promise<boolean> {
    if (await this.storage.get(`batches/${id}/record.json`)) return false;
    const spending = await orDamage(this.storage.readLog(ledgerOfBatch(id), 0));
    return spending instanceof DamagedError || spending.records.length > 0;
  }

  async #boardAt(key: string): Promise<Board> {
    const board = this.#boards.memo(key);
    await board.refresh().catch((error) => {
      this.#boards.delete(key); // The file may be restored or deleted.
      throw error;
    });
    return board;
  }

  async #read<T>(id: string, name: string, shape: z.ZodType): Promise<T | undefined> {
    if (!isBatchId(id)) return undefined;
    const stored = await orDamage(getDocument<T>(this.storage, `batches/${id}/${name}`, shape));
    if (stored instanceof DamagedError) throw await damageOfJob(this.storage, id, stored);
    return stored;
  }

  async #load(id: string): Promise<BatchSpec | undefined> {
    const stored = await this.#read<BatchSpec>(id, "spec.json", SPEC_SHAPE);
    return stored
      ? { ...stored, coder: withTodaysCues(stored.coder), critic: withTodaysCues(stored.critic) }
      : undefined;
  }
}
