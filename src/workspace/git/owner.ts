import type { Remotes } from "../../config/remotes.js";
import type { Source } from "./location.js";

export interface Checkpoint {
  /** The git commit. */
  commit: string;
  /** Its tree. */
  tree: string;
}

/** Whatever a workspace is kept for. The workspace is only a cache, so all that must outlive it is the owner's. */
export interface Owner {
  id: string;
  /** The date on its checkpoints, so that saving one twice gives the same commit. */
  createdAt: string;
  source: Source;
  /** The commit whose environment it starts with. */
  origin: Checkpoint;
  /** Those of its checkpoints that came after `source`, oldest first. */
  commits: readonly string[];
  checkpoint: Checkpoint;
  remotes: Remotes;
  /** The service's variables that the operator's commands may see. */
  passEnv: readonly string[];
  journal: Journal;
}

/** An owner's durable notes, which any machine can read. */
export interface Journal {
  has(key: string): boolean;
  resultOf(key: string): unknown;
  /** Only the first note under a key is kept. `notices` are for people. */
  note(key: string | undefined, result?: unknown, notices?: readonly string[]): Promise<void>;
  /** Those since the owner last got any further. */
  recentNotices(): string[];
  /** Says that a session has answered, in case the owner was waiting for one. */
  endDelay(): Promise<void>;
}

/** What workspaces need of all their owners, by id. */
export interface Owners {
  saveBundle(id: string, commit: string, bundle: Buffer): Promise<void>;
  bundle(id: string, commit: string): Promise<Buffer | undefined>;
  /** Makes the owner's source folder again, if that is a cache which this machine lacks. */
  restoreSource(id: string): Promise<void>;
  /** Whether the owner will not need its workspace again. */
  isIdle(id: string): Promise<boolean>;
}
