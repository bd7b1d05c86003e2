import { createHash } from "node:crypto";
import pLimit from "p-limit";
import { UserError } from "../errors.js";
import type { Image } from "../models/image.js";
import { DamagedError, foldStored, orDamage, shortenedLog, unlessDamaged } from "../storage/damage.js";
import { getDocument, toDocument } from "../storage/format.js";
import type { Listing, Storage } from "../storage/storage.js";
import { Unreadable } from "../storage/unreadable.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import { type Artifact, flawIn } from "./artifact.js";
import { imagesOf } from "./attachments.js";
import { descentOf } from "./descent.js";
import { forgetDescendants, markDescent } from "./family-marks.js";
import { isRunId } from "./id.js";
import { hasRepository } from "./no-repository.js";
import { OpenRuns } from "./open-runs.js";
import { stillQueued } from "./queued-messages.js";
import { type RunPage, type RunRecord, recordOf, runRecordSchema } from "./record.js";
import { matchesSearch } from "./record-facts.js";
import { planOf, roleFields, UNCOUNTED_MARKS } from "./role.js";
import { type OnStored, Run, type StoredEntry } from "./run.js";
import { CLAIM_SHAPE, MESSAGE_SHAPE, PAST_SHAPE } from "./shapes.js";
import type { RunSpec } from "./spec.js";
import { Specs, specKey } from "./specs.js";
import { type StoredSpec, upgradeRecord, upgradeSpec } from "./upgrade.js";

/** Finds damage in what the host keeps of an orchestration. Only the embedded host can look. */
export type ExamineEngine = (id: string) => Promise<DamagedError | undefined>;

export interface RunFilter {
  status?: readonly RunRecord["status"][];
  workflow?: string;
  requested_by?: string;
  search?: string;
}

export interface Message {
  text: string;
  by?: string;
}

type Page = { limit: number; from?: string };

/** A key holds the whole spec until its run is stored, so that a retry can finish what a crash cut short. */
type Claim = StoredSpec | { run_id: string };

interface Past {
  entries: StoredEntry[];
}

const MARKS = ["unfinished", UNCOUNTED_MARKS];
const COPIED_AT_ONCE = 16;
const UNFINISHED: readonly RunRecord["status"][] = ["queued", "running", "waiting"];
/** A filter that matches little gives a short page and a cursor, rather than reading the whole store. */
const MOST_LISTINGS_FOR_A_PAGE = 10;

/** Knows where each part of a run is stored. */
export class RunStore {
  readonly #opened = new OpenRuns();
  readonly #specs: Specs;

  constructor(
    readonly storage: Storage,
    private readonly onStored?: OnStored,
    readonly engineDamage: ExamineEngine = async () => undefined,
  ) {
    this.#specs = new Specs(storage);
  }

  /** Creating a run twice is harmless. */
  async create(spec: RunSpec): Promise<Run> {
    await this.#mark(spec);
    return this.#store(spec);
  }

  async find(id: string): Promise<Run | undefined> {
    return this.#naming(id, async () => {
      const known = this.#opened.peek(id);
      const loaded = known ?? (await this.#load(id));
      if (!loaded) return undefined;
      // Another caller may have loaded the run meanwhile, and both must share one copy.
      const run = this.#opened.peek(id) ?? loaded;
      this.#opened.keep(run);

      await run.refresh();
      if (!run.progress.finished) return known ? run : this.#unlessCutShort(run);
      this.#opened.keep(run);
      if (await this.#specs.has(id)) return run;
      this.#opened.forget(id); // Pruned by another process.
      return undefined;
    });
  }

  async open(id: string): Promise<Run> {
    return (await this.find(id)) ?? missing(id);
  }

  /** For a reader that will not come back, and should not push other runs out of memory. */
  openOnce(id: string): Promise<Run> {
    return this.#naming(id, async () => {
      const run = this.#opened.peek(id) ?? (await this.#load(id)) ?? missing(id);
      await run.refresh();
      return this.#unlessCutShort(run);
    });
  }

  /** A log that has lost whole entries looks sound. Only its orchestration knows which step it must have. */
  async openAfter(id: string, step: string | undefined): Promise<Run> {
    const run = await this.open(id);
    if (step === undefined || run.has(step)) return run;
    await this.markStep(id, step);
    return this.#naming(id, () => this.#unlessCutShort(run));
  }

  /** Tells readers that the log must have this step. One that is about to wait has no next step to find that out. */
  markStep(id: string, step: string): Promise<void> {
    return this.storage.put(knownStepKey(id), step);
  }

  /** Newest first. Asking only for unfinished runs reads no others. */
  async list(
    { limit, from }: Page,
    { status, workflow, requested_by, search }: RunFilter = {},
  ): Promise<RunPage> {
    const isUnfinished = status?.every((wanted) => UNFINISHED.includes(wanted));
    const isWanted = (record: RunRecord): boolean =>
      (!status || status.includes(record.status)) &&
      (!workflow || record.workflow === workflow) &&
      (!requested_by || record.requested_by === requested_by) &&
      (!search || matchesSearch(record, search));
    const runs: RunRecord[] = [];
    const unreadable = new Unreadable();
    let next = from;

    for (let listings = 0; listings < MOST_LISTINGS_FOR_A_PAGE && runs.length < limit; listings++) {
      const page = { limit: limit - runs.length, from: next };
      const listing = await (isUnfinished ? this.#marked(page) : this.storage.list("runs", page));
      const records = await Promise.all(listing.names.map((id) => unreadable.skip(this.record(id))));
      for (const record of records.filter((record) => record !== undefined).filter(isWanted)) {
        runs.push(record);
        const damage = !record.stop_reason && (await this.engineDamage(record.id));
        if (damage) unreadable.add(damage.message);
      }
      next = listing.next;
      if (next === undefined) break;
    }
    return { runs, next, ...unreadable.field };
  }

  /** All that can be read, however many there are. */
  async unfinished(): Promise<RunRecord[]> {
    return (await this.list({ limit: Number.MAX_SAFE_INTEGER }, { status: UNFINISHED })).runs;
  }

  async ids(): Promise<string[]> {
    return (await this.storage.list("runs")).names;
  }

  /** In an order that leaves nothing which could pass for a live run, or bring this one back, if it is cut short. */
  async remove(id: string): Promise<void> {
    const claim = await this.#specs.claimOf(id);
    if (claim) await this.storage.remove(claim);
    await this.#specs.remove(id);
    for (const lock of ["steps", "starts", "triage"]) await this.storage.remove(`locks/${lock}/${id}`);
    await forgetDescendants(this.storage, id);
    await this.storage.remove(`runs/${id}`);
    this.#opened.forget(id);
  }

  /** Removes the pinned config that only removed runs had. */
  removeUnusedConfig(): Promise<void> {
    return this.#specs.removeUnused();
  }

  async record(id: string): Promise<RunRecord | undefined> {
    const saved = isRunId(id) && (await orDamage(getDocument<RunRecord>(this.storage, recordKey(id))));
    if (saved && !(saved instanceof DamagedError)) {
      const record = upgradeRecord(saved);
      if (runRecordSchema.safeParse(record).success) return record;
    }
    const run = await this.find(id);
    // Only to spare the next reader, so a store that cannot be written to is no obstacle.
    if (run && saved instanceof DamagedError) await this.saveRecord(run).catch(() => {});
    return run && this.currentRecord(run);
  }

  /** The run's record, with what its log does not yet have. */
  async currentRecord(run: Run): Promise<RunRecord> {
    const mayHaveQueued = !run.progress.finished && (await this.isWrittenTo(run.id));
    const ids = mayHaveQueued ? await stillQueued(this.storage, run) : [];
    const record = recordOf(run);
    if (record.stop_reason) return record;
    const messages = await Promise.all(ids.map((id) => unlessDamaged(this.message(run.id, id))));
    return { ...record, queued_messages: messages.flatMap((message) => message?.text ?? []) };
  }

  /** Saves a finished run's record, so that listing it need not read its log. */
  async saveRecord(run: Run): Promise<void> {
    await this.storage.put(recordKey(run.id), toDocument(recordOf(run)));
    await this.storage.remove(unfinishedMark(run.spec));
    this.#opened.keep(run);
  }

  /** For a damaged run that has been cancelled, and can have no record. */
  async freePlace(id: string): Promise<void> {
    for (const folder of MARKS) await this.storage.remove(`${folder}/${id}`);
  }

  /** Whether a run that cannot be read had come to an end, or has been cancelled. */
  async isOver(id: string): Promise<boolean> {
    return (await this.storage.get(recordKey(id))) !== undefined || this.isCancelled(id);
  }

  /** A crash can leave a mark with no run, so the marks are checked before they turn anyone away. */
  async hasUnfinished(count: number): Promise<boolean> {
    const { names } = await this.storage.list("unfinished");
    if (names.length < count) return false;
    const exist = await Promise.all(names.map((id) => this.#specs.has(id)));
    const stale = names.filter((_, index) => !exist[index]);
    await Promise.all(stale.map((id) => this.storage.remove(`unfinished/${id}`)));
    return names.length - stale.length >= count;
  }

  /** Ties an idempotency key to a run. The first spec offered for a key is the one that stays. */
  async claim(key: string, spec: RunSpec): Promise<Run> {
    await this.#mark(spec);
    const claim = claimKey(key);
    const isFirst = await this.storage.create(claim, toDocument({ ...spec, claim }));
    const earlier = await this.claimed(key);
    const run = earlier ?? (await this.#store(spec));
    // A key outlives its run if that was pruned with a damaged spec.
    if (isFirst || !earlier) await this.storage.put(claim, toDocument({ run_id: run.id } satisfies Claim));
    return run;
  }

  async claimed(key: string): Promise<Run | undefined> {
    const claim = await orDamage(getDocument<Claim>(this.storage, claimKey(key), CLAIM_SHAPE));
    if (claim instanceof DamagedError)
      throw claim.of(
        "This Idempotency-Key",
        "It may have started a run, so look at the list before you use another.",
      );
    if (!claim) return undefined;
    if ("run_id" in claim) return this.find(claim.run_id);
    return (await this.find(claim.id)) ?? this.#store(upgradeSpec(claim));
  }

  /** Copies part of a run for one that is about to be created, which can then outlive it. */
  async copyPast(from: Run, toId: string, choose: (entries: StoredEntry[]) => StoredEntry[]): Promise<void> {
    const entries = choose(await from.entries());
    const commits = entries.flatMap(({ events }) =>
      events.flatMap((event) => (event.type === "checkpoint" ? event.commit : [])),
    );
    const outputs = (await this.storage.list(`runs/${from.id}/outputs`)).names;
    const names: Artifact[] = [
      ...commits.map((commit) => `checkpoints/${commit}.bundle` as const),
      ...outputs.map((name) => `outputs/${name}` as const),
    ];
    await this.#copy(from.id, toId, [...firstBundleOf(from.spec), ...names]);
    const images = entries.flatMap(({ events }) =>
      events.flatMap((event) => (event.type === "tool_result" && event.image) || []),
    );
    await this.copyImages(from.id, toId, images);
    await this.storage.put(`runs/${toId}/past.json`, toDocument({ entries } satisfies Past));
  }

  /** Stores what a run was given, before the run itself. If it is then turned away, pruning removes this. */
  async saveInputs(
    id: string,
    images: ReadonlyMap<string, Buffer>,
    start: { source: Checkpoint; bundle?: Buffer },
  ): Promise<void> {
    for (const [hash, bytes] of images) await this.saveArtifact(id, `images/${hash}`, bytes);
    if (start.bundle) await this.saveArtifact(id, `checkpoints/${start.source.commit}.bundle`, start.bundle);
  }

  /** For a run that is given the same as another. */
  async copyInputs({ id, spec }: Run, toId: string): Promise<void> {
    await this.copyImages(id, toId, imagesOf(spec.attachments));
    await this.#copy(id, toId, firstBundleOf(spec));
  }

  copyImages(fromId: string, toId: string, images: readonly Image[]): Promise<void> {
    return this.#copy(
      fromId,
      toId,
      images.map(({ hash }) => `images/${hash}` as const),
    );
  }

  saveArtifact(id: string, name: Artifact, data: Buffer | string): Promise<void> {
    return this.storage.put(`runs/${id}/${name}`, data);
  }

  async artifact(id: string, name: Artifact): Promise<Buffer | undefined> {
    const key = `runs/${id}/${name}`;
    const bytes = await this.storage.get(key);
    const flaw = bytes && flawIn(name, bytes);
    if (flaw) throw new DamagedError(key, flaw, `Run ${id}`);
    return bytes;
  }

  /** The first message under an id is the one that stays. */
  async putMessage(id: string, messageId: string, message: Message): Promise<void> {
    await this.storage.create(`runs/${id}/messages/${messageId}.json`, toDocument(message));
  }

  /** Until a run has this mark, its inbox can hold no message, and the loop saves itself the look. */
  markWrittenTo(id: string): Promise<void> {
    return this.storage.put(`runs/${id}/written-to.json`, toDocument({}));
  }

  async isWrittenTo(id: string): Promise<boolean> {
    return (await this.storage.get(`runs/${id}/written-to.json`)) !== undefined;
  }

  async message(id: string, messageId: string): Promise<Message> {
    const key = `runs/${id}/messages/${messageId}.json`;
    const stored =
      (await orDamage(getDocument<Message>(this.storage, key, MESSAGE_SHAPE))) ??
      new DamagedError(key, "is missing");
    if (stored instanceof DamagedError)
      throw stored.of(`A message to run ${id}`, "Fork the run to send it again.");
    return stored;
  }

  /** Activities cannot read the inbox entity, so they watch for this mark to stop what is in flight. */
  markCancelled(id: string): Promise<void> {
    return this.storage.put(`runs/${id}/cancelled.json`, toDocument({}));
  }

  /** Comes before the cancel itself, after which the run may end at any moment. The first to ask stays on record. */
  async noteCanceller(id: string, by: string): Promise<void> {
    await this.storage.create(`runs/${id}/cancelled-by.json`, toDocument({ by }));
  }

  async canceller(id: string): Promise<string | undefined> {
    return (await unlessDamaged(getDocument<{ by?: string }>(this.storage, `runs/${id}/cancelled-by.json`)))
      ?.by;
  }

  async isCancelled(id: string): Promise<boolean> {
    return (await this.storage.get(`runs/${id}/cancelled.json`)) !== undefined;
  }

  /** Comes before the run is stored, so that none is without its marks. */
  async #mark(spec: RunSpec): Promise<void> {
    await markDescent(this.storage, spec.id, descentOf(roleFields(spec.role)));
    await this.storage.put(unfinishedMark(spec), toDocument({}));
  }

  async #store(spec: RunSpec): Promise<Run> {
    await this.#specs.create(spec);
    return this.open(spec.id);
  }

  async #copy(fromId: string, toId: string, names: readonly Artifact[]): Promise<void> {
    const copy = async (name: Artifact): Promise<void> => {
      const data = await this.artifact(fromId, name);
      if (!data) throw new UserError(`Run ${fromId} is being pruned.`, 409);
      await this.saveArtifact(toId, name, data);
    };
    await pLimit(COPIED_AT_ONCE).map(new Set(names), copy);
  }

  async #marked({ limit, from = "" }: Page): Promise<Listing> {
    const listings = await Promise.all(MARKS.map((folder) => this.storage.list(folder)));
    const ids = [...new Set(listings.flatMap(({ names }) => names))].filter((id) => id >= from).sort();
    return { names: ids.slice(0, limit), next: ids[limit] };
  }

  async #load(id: string): Promise<Run | undefined> {
    const spec = isRunId(id) && (await this.#specs.read(id));
    if (!spec) return undefined;
    const { from } = foldStored(specKey(id), () => planOf(spec).start);
    const runFrom = (past: StoredEntry[]): Run =>
      new Run(this.storage, logKey(id), spec, past, this.onStored);
    if (from !== "conversation" && from !== "files") return foldStored(specKey(id), () => runFrom([]));
    const key = `runs/${id}/past.json`;
    const past = await getDocument<Past>(this.storage, key, PAST_SHAPE);
    if (past) return foldStored(key, () => runFrom(past.entries));
    if (await this.#specs.has(id)) throw new DamagedError(key, "is missing");
    return undefined; // Pruned between the two reads.
  }

  async #unlessCutShort(run: Run): Promise<Run> {
    if (run.progress.finished) return run;
    const [record, knownStep] = await Promise.all(
      [recordKey(run.id), knownStepKey(run.id)].map((key) => this.storage.get(key)),
    );
    if (!record && !knownStep) return run;
    await run.refresh(); // It may have finished just now.
    if (record ? run.progress.finished : run.has(String(knownStep))) return run;
    throw shortenedLog(logKey(run.id));
  }

  /** Says whose damage it is. The copy in memory goes, so that files which have been restored are read. */
  async #naming<T>(id: string, read: () => Promise<T>): Promise<T> {
    const result = await orDamage(read());
    if (!(result instanceof DamagedError)) return result;
    this.#opened.forget(id);
    if (await this.isOver(id))
      throw result.of(
        `Run ${id}`,
        "The run is over. Restore the file from a backup.",
        'Or let "sixphase prune" remove the run.',
      );
    throw result.of(
      `Run ${id}`,
      "Restore it from a backup and the run goes on.",
      `Or give the run up with "sixphase cancel ${id}".`,
    );
  }
}

function logKey(id: string): string {
  return `runs/${id}/log.jsonl`;
}

function recordKey(id: string): string {
  return `runs/${id}/record.json`;
}

/** Holds the key of a step that the log must have. */
function knownStepKey(id: string): string {
  return `runs/${id}/known-step`;
}

function missing(id: string): never {
  throw new UserError(`There is no run "${id}".`, 404, { inTerminal: '"sixphase list" shows the ids.' });
}

/** Only the marks in `unfinished/` count toward the service's limit. */
function unfinishedMark(spec: RunSpec): string {
  return `${planOf(spec).takesPlace ? "unfinished" : UNCOUNTED_MARKS}/${spec.id}`;
}

function claimKey(key: string): string {
  return `idempotency/${createHash("sha256").update(key).digest("hex")}.json`;
}

function firstBundleOf(spec: RunSpec): Artifact[] {
  return hasRepository(spec) ? [] : [`checkpoints/${spec.source.commit}.bundle`];
}
