import type { ActivityCall } from "../loop/protocol.js";
import type { SharedCap } from "../models/caps.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import type { Requirement } from "./proof.js";

/** All that the core knows of why a run exists. `planOf` derives it from the run's role, and it is never stored. */
export interface RunPlan {
  /** What it runs. With no model, the run is one step that checks a tree. */
  orchestrator: string;
  hasModel: boolean;
  afterwards: ActivityCall[];
  /** What to call each time that it, or a child of it, starts to wait for a person. */
  whenWaiting: ActivityCall[];

  start: Start;
  /** Present if the work is added to a branch that others can add to as well. The starting commit is one of its own. */
  onto?: Onto;
  /** Present if its branch has more than its own change: the commit against which all of that is graded. */
  gradedFrom?: Checkpoint;
  /** The run whose change this one judges. That change has already met the operator's rules. */
  judges?: string;
  /** The run that waits for this one. It starts this one's orchestration, and its cancel is this one's too. */
  parentId?: string;

  /** A model may have written its task, so nothing in that is the user's order to a forge. */
  isGenerated?: true;
  /** It was given less than its workflow grants, and no fork of it gets more. */
  isNarrowed?: true;

  result: Result;
  /** The issue or work item that its pull request is for. */
  issue?: number;

  /**
   * An `unattended` run waits for nobody: each question has expired as it is put. A `silent` one also posts no webhook,
   * and an `isolated` one also touches nothing outside its checkout. Whoever pins one of those two must narrow its
   * workflow with the function of the same name, as is done for its children.
   */
  reach: "attended" | "unattended" | "silent" | "isolated";

  /** The caps that it shares with other runs, besides its own. */
  caps: SharedCap[];
  /** Whether it counts toward `max_unfinished_runs`. */
  takesPlace: boolean;

  /** Files, in lower case, that the agent can read but not change. `reason` follows the file's name. */
  frozen?: { files: string[]; reason: string };
  /** The checks are those of the run's own files, since the starting commit has none. */
  bringsChecks?: boolean;
  /** Something later will show whether the change works, so its agent is not asked to add a test to the checks. */
  isTestedLater?: boolean;
  /** The name of a job's own test, which an answer must pass besides the checks. */
  alsoPasses?: string;
  /** Present if the run is pointless without a check: the error to end with when none can run. */
  withoutChecks?: string;
  /** Present if the run cannot be forked: why, in words that follow its id. */
  cannotFork?: string;
}

export type Start =
  | { from: "commit" }
  /** Another run's conversation and files at the end of an iteration, and what the user said then. */
  | { from: "conversation"; runId: string; iteration: number; message?: string }
  /** Another run's files as they stand. */
  | { from: "files" }
  /** The starting commit, with an earlier run's change merged in, conflicts and all. */
  | { from: "work"; runId: string }
  /** The starting commit, with the change of the run that it judges merged in. */
  | { from: "change" };

export interface Onto {
  branch: string;
  /** Its tip when the run was asked for. */
  tip: string;
  /** The commit against which the whole branch is graded. Without one, only the run's own change is. */
  graded_from?: Checkpoint;
  /** A commit of its base to merge in. `files` are those that a plain merge would get wrong. */
  merges?: { name: string; commit: string; from: string; files?: Record<string, string> };
  /** The least that the branch takes, where all else on it has passed a gate. */
  least?: Requirement;
  pull_request?: { id: number; url: string };
  /** What the branch was first made for, which its pull request goes on saying. */
  summary?: string;
  /** What the agent is told as it starts: Sixphase's words, and the data that they introduce. */
  notes: { text: string; output?: string }[];
}

export type Result =
  | { to: "nowhere" }
  /** The patch and the changed files are kept with the run. */
  | { to: "record"; isFlagged: boolean }
  | {
      to: "branch";
      name: string;
      /** How far it goes where the repository is a URL that may be published to. */
      onRemote: "nothing" | "push" | "pull_request";
      onlyIfPassed?: true;
    };
