import { createHash } from "node:crypto";
import type { Profile } from "../../config/repository.js";
import type { ThinkingLevel } from "../../config/variants.js";
import type { Proof } from "../../runs/proof.js";
import type { RunSpec } from "../../runs/spec.js";
import { stamp, unstamp } from "../../storage/format.js";
import type { Cursor, Storage } from "../../storage/storage.js";
import { KeyedMutex } from "../../system/keyed-mutex.js";
import type { Source } from "../../workspace/git/location.js";
import type { Checkpoint } from "../../workspace/git/owner.js";
import { type Feature, identityOf } from "./list.js";
import type { AttemptOutcome, Question, Stage } from "./record.js";
import { CHANGE_SHAPE } from "./shapes.js";

export interface Attempt {
  /** The coder's run, which also names the attempt. */
  run_id: string;
  /** See `identityOf`. */
  feature: string;
  prepares?: Feature["prepares"];
  thinking_level: ThinkingLevel;
  thinking_level_source: RunSpec["thinking_level_source"];
  /** What the coder is told about why it is trying again. */
  feedback?: string;
  stage: Stage;
  runs: Partial<Record<Stage, string>>;
  /** The batch that started the current stage. */
  batch_id: string;
  /** By run, so that recording one twice changes nothing. */
  costs: Record<string, number | null>;
  /** The runs among `costs` that an earlier batch paid for. */
  paid_earlier?: string[];
  outcome: AttemptOutcome | null;
  reason?: string;
  /** The coder's, which the critic is shown. */
  proof?: Proof;
  /** The gate's, on the merged tree. */
  gate_proof?: Proof;
  retry_sent_at?: number;
  /** The earlier attempt whose work it starts with. */
  resumes?: string;
  /** All that later coders and the report get of the coder's run. */
  notes?: Notes;
  /** The part of `reason` that says what went wrong. */
  cause?: string;
  /** Present if it may have failed on something that would fail any feature. Equal for equal failures. */
  suspicion?: string;
  /** The features that it was found to break. */
  broke?: string[];
  /** How many of its critics have given no verdict. */
  lost_reviews?: number;
  /** A fault that says nothing of the work has left it for a later batch. */
  is_set_aside?: true;
  /** A sweep has taken out commits that it may have been built on, so a failure at the gate is not its fault. */
  has_lost_base?: true;
  /** It goes to the gate only after these features' retries. */
  waits_for?: string[];
}

export interface Notes {
  summary: string;
  files: string[];
  questions: Question[];
  assumptions: string[];
}

/** A commit that has passed its gate, and waits for a sweep. */
export interface Staged extends Checkpoint {
  feature_id: string;
  /** A sweep has had it among its commits, and failed on another. */
  is_swept?: true;
}

export interface BatchState {
  id: string;
  /** The commit that the next attempt or gate starts from. */
  tip: Source;
  /** What the tip has beyond `base`, the batch's branch: features, oldest first, or else a merge of the user's commits. */
  staging?: { base: Checkpoint; commits: Staged[]; merge?: Checkpoint };
  has_staged?: boolean;
  /** How many sweeps have taken commits out. What is staged after that goes on a new branch. */
  evictions?: number;
  /** The run of the sweep that is under way. */
  sweep?: string;
  /** The top-level files and folders that features have touched and the basis lacks. */
  new_entries?: string[];
  /** The feature whose gate made the tip. */
  last_gated?: string;
  /** Whether it must look at the user's branch before it starts anything, before it ends, or no more. */
  catches_up?: "first" | "last";
  /** A feature has been set aside since one last passed its gate. */
  has_faulted?: true;
  notices?: string[];
  /** Present while all that is left waits for a person, once the report so far has gone out. */
  interim?: { id: string; report: string | null };
  pull_request?: string | null;
  /** Once set, nothing new starts but a sweep, and the batch ends when the runs under way have. */
  halt?: { status: "failed" | "cancelled"; error?: string; cannot_sweep?: true; by?: string };
  /** Why its rounds keep failing, while they do. */
  fault?: string;
  hasEnded?: true;
}

/** What a batch works from. It follows from the files, so the plan, the foundation and the user's commits change it. */
export interface Basis {
  profile: Profile;
  entries: string[];
  features: Feature[];
  /** What has to be done before any feature. */
  prelude?: Feature;
  /** The first and last line of each part of the spec that one auditor takes. */
  spec_parts?: [number, number][];
}

/** The runs that audit a tree, one for each part of the spec. */
export interface Audit {
  tree: string;
  parts: { run_id: string; batch_id: string }[];
}

/** Someone outside has asked for one more attempt. */
export interface RetryRequest {
  feature: string;
  reason?: string;
  /** The queue message that asked, as `seen` knows it. */
  message?: string;
  isOpen: boolean;
}

/** Each part replaces the one that it names. The parts of one line change together. */
export interface BoardChange {
  attempt?: Attempt;
  attempts?: Attempt[];
  batch?: BatchState;
  basis?: Basis & { batch_id: string };
  audit?: Audit;
  request?: RetryRequest;
  seen?: { message: string; at: number };
}

export const BOARDS = "boards";

export function boardKey(repo: string): string {
  return `${BOARDS}/${createHash("sha256").update(repo).digest("hex").slice(0, 32)}.jsonl`;
}

/** One repository's attempt history, across all its batches. */
export class Board {
  /** The latest batch. */
  batch: BatchState | undefined;
  basis: BoardChange["basis"];
  audit: Audit | undefined;
  readonly requests = new Map<string, RetryRequest>();
  /** When each outside message was last acted on, by its hash. */
  readonly seen = new Map<string, number>();

  readonly #attempts = new Map<string, Map<string, Attempt>>();
  readonly #mutex = new KeyedMutex();
  readonly #key: string;
  #cursor: Cursor = 0;

  constructor(
    private readonly storage: Storage,
    key: string,
  ) {
    this.#key = key;
  }

  get liveBatch(): BatchState | undefined {
    return this.batch?.hasEnded ? undefined : this.batch;
  }

  /** Oldest first. */
  attemptsAt(feature: Feature): Attempt[] {
    return [...(this.#attempts.get(identityOf(feature))?.values() ?? [])];
  }

  /** Each feature's attempts, also those at a text that it no longer has. */
  histories(): Attempt[][] {
    return [...this.#attempts.values()].map((attempts) => [...attempts.values()]);
  }

  /** Those of a batch's attempts and audits that may still be at work. */
  latestRunsOf(batchId: string): (string | undefined)[] {
    const isOurs = ({ batch_id }: { batch_id: string }): boolean => batch_id === batchId;
    const open = this.histories().flatMap((attempts) => attempts.filter(({ outcome }) => outcome === null));
    const auditors = this.audit?.parts.filter(isOurs).map(({ run_id }) => run_id) ?? [];
    return [...open.filter(isOurs).map(({ runs, stage }) => runs[stage]), ...auditors];
  }

  /** Every decision is made under the lock, on the board as it then stands. */
  withLock<T>(work: () => Promise<T>): Promise<T> {
    return this.storage.exclusive(this.#key, () => this.refresh().then(work));
  }

  async record(change: BoardChange): Promise<void> {
    if ((await this.storage.appendLog(this.#key, this.#cursor, stamp(change))) === undefined) {
      throw new Error(`Another worker is writing to ${this.#key}.`);
    }
    await this.refresh();
  }

  refresh(): Promise<void> {
    return this.#mutex.run("log", async () => {
      const { records, cursor } = await this.storage.readLog(this.#key, this.#cursor);
      for (const change of records.map((record) => unstamp<BoardChange>(this.#key, record, CHANGE_SHAPE)))
        this.#apply(change);
      this.#cursor = cursor;
    });
  }

  #apply({ attempt, attempts = [], batch, basis, audit, request, seen }: BoardChange): void {
    this.batch = batch ?? this.batch;
    this.basis = basis ?? this.basis;
    this.audit = audit ?? this.audit;
    if (request) this.requests.set(request.feature, request);
    if (seen) this.seen.set(seen.message, seen.at);
    for (const one of attempts.concat(attempt ?? [])) {
      const history = this.#attempts.get(one.feature) ?? new Map();
      this.#attempts.set(one.feature, history.set(one.run_id, one));
    }
  }
}
