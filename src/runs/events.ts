import type { Profile } from "../config/repository.js";
import type { Limits, Skill } from "../config/skills.js";
import type { ThinkingLevel } from "../config/variants.js";
import type { Cue, Phase, StopReason } from "../loop/protocol.js";
import type { Hold, Usage } from "../models/cost.js";
import type { Image } from "../models/image.js";
import type { Fallback, ModelPhase } from "../models/request.js";
import type { Checkpoint } from "../workspace/git/owner.js";
import type { Proof } from "./proof.js";

export type Layer = "prompt" | "schema" | "approval" | "validation" | "hook";

export interface ToolCall {
  /** The call's id, which its result repeats. */
  call_id: string;
  /** The tool's name. */
  tool: string;
  /** The input, as the model gave it. */
  input: unknown;
}

export interface ToolResult {
  /** The call's id. */
  call_id: string;
  /** The tool's name. */
  tool: string;
  /** What the model was shown. */
  output: string;
  /** Whether the call failed or was denied. */
  is_error: boolean;
  /** How long it took. It is absent if the call never started. */
  duration_ms?: number;
  /** A hash that is equal for calls with the same input and the same result. */
  signature: string;
  /** Why the result should make the agent think again. */
  surprise?: string;
  /** It was a search that found nothing. */
  empty?: boolean;
  /** The file that the agent now knows. */
  file?: {
    /** The file's path. */
    path: string;
    /** A hash of its content. */
    hash: string;
  };
  /** The picture that the model was shown beside `output`. */
  image?: Image;
  /** The file or folder that was moved or deleted. */
  moved?: {
    /** Where it was. */
    from: string;
    /** Where it is now. It is absent for a deletion. */
    to?: string;
  };
  /** Any file may have changed, so the agent no longer knows one. */
  reverted?: true;
  /** The agent asks to think before it next acts. */
  wants_plan?: true;
  /** Why the agent cannot go on. The run ends after this reply's calls. */
  blocked?: string;
}

export interface Question {
  /** The one call, or the one run of commands, that the answer is for. */
  about: string;
  /** The tool that was called. It is `plan` for a review of the plan. */
  tool: string;
  /** The call's input. */
  input: unknown;
  /** Why a person is being asked. */
  reason: string;
}

export interface Approval extends Question {
  /** The approval's id, which an answer names. */
  id: string;
  /** Where the question stands. */
  status: "pending" | "approved" | "denied" | "expired";
  /** When it expires. */
  deadline: string;
  /** What the person wrote. */
  answer?: string;
  /** Who decided. */
  by?: string;
}

export interface Compaction {
  /** Whether old tool output was only trimmed, or a summary replaced whole iterations. */
  strategy: "trim" | "summary";
  /** This iteration and those after it are kept whole. */
  kept_from: number;
  /** The text that replaced them. */
  summary?: string;
}

export interface CheckResult {
  /** The check's command. */
  command: string;
  /** Whether it passed. */
  passed: boolean;
  /** Its exit code. It is null if the command was killed, or the check is one of Sixphase's own. */
  exit_code: number | null;
}

export interface InstructionFile {
  /** The file's path. */
  path: string;
  /** Where its text is, which differs if it is a symlink. */
  file: string;
}

export interface ListedSkill {
  /** The skill's name. */
  name: string;
  /** What the model is told that it is for. */
  description: string;
  /** Its folder, if it is the repository's. */
  folder?: string;
}

export interface McpTool {
  /** What the model calls it. */
  name: string;
  /** The server's name in `mcp.yaml`. */
  server: string;
  /** What the server calls it. */
  own_name: string;
  /** The server's description of it. */
  description: string;
  /** The JSON Schema of its input. */
  input_schema: {
    /** An input is always an object. */
    type: "object";
    [keyword: string]: unknown;
  };
}

/** How much of the branch that it adds to a run's files have taken in. */
export interface BranchTaken {
  /** The branch's latest commit. */
  tip: Checkpoint;
  /** The tip's tree, with the base merged in if `is_merge`, conflicts and all. */
  joined: string;
  /** Whether the base has been merged in. */
  is_merge: boolean;
  /** The files that the agent has to resolve. */
  conflicts: string[];
  /** What the run's own change is measured from. It is `joined`, with the branch's side of each conflict. */
  start: Checkpoint;
  /** Whether people have commits on it. */
  has_others: boolean;
}

export interface Outcome {
  /** How the run ended. */
  status: "completed" | "failed" | "cancelled";
  /** Why it ended. */
  stop_reason: StopReason;
  /** What went wrong, and what to do about it. */
  error: string | null;
  /** The name of the caller who cancelled it. */
  cancelled_by?: string;
  /** It was ended by a cap that runs share. */
  shared_cap?: true;
  /** The API called a request invalid, and this says whether that was the first of its phase or a later one. */
  bad_request?: "first" | "later";
  /** Its own cap went on calls that failed, and may have been billed. */
  in_outage?: true;
  /** The answer, as the workflow's `output_schema` reads it. */
  output?: Record<string, unknown>;
  /** A few sentences on how the run went. */
  reasoning_summary: string;
  /** The first line that the model gave the commit. */
  subject?: string;
  /** The record's `verified`. */
  verified: boolean | null;
  /** The branch that holds the result. */
  branch: string | null;
  /** The commit that the branch was given. It is absent if nothing was pushed. */
  commit?: string;
  /** The URL of its pull request. */
  pull_request?: string;
  /** The paths that it added, changed or deleted. */
  changed_files: string[];
  /** The changed files that need a person's eye. */
  flags: {
    /** The tests among them. */
    tests_changed: string[];
    /** Those that define what the checks do. */
    check_definitions_changed: string[];
    /** The manifests and lockfiles whose packages changed. A run from before format 3 lacks this. */
    dependencies_changed?: string[];
  };
  /** The messages that it ended before reading. */
  unread_messages: string[];
}

/**
 * Everything that can happen in a run. The record and the model's transcript are both folds of these.
 * The reference is made from the comments on their fields, and the one on `type` describes the event.
 */
export type EventBody =
  | {
      /** Sixphase tells the user something. */
      type: "notice";
      /** What it says. */
      text: string;
    }
  | {
      /** The checkout's setup has ended. */
      type: "setup";
      /** The command that installs. */
      command: string;
      /** Whether it succeeded. */
      passed: boolean;
      /** What it printed. */
      output: string;
      /** The environment came from the cache. */
      cached?: true;
    }
  | {
      /** A project that was detected cannot work on this machine, so the run goes on without it. */
      type: "fallback";
      /** The project that was left out. */
      project: string;
      /** The checks that are left. */
      checks: string[];
    }
  | {
      /** A run that brings its own checks, such as a batch's foundation, has changed them or how they are set up. */
      type: "profile";
      /** What the run goes by from now on. */
      profile: Profile;
    }
  | {
      /** One of the six phases starts. */
      type: "phase";
      /** The phase. */
      phase: Phase;
      /** The level that an inherited phase ran at. */
      level?: ThinkingLevel;
    }
  | {
      /** The own events of a fork, a revision or a turn start here. Those before it are inherited. */
      type: "forked";
      /** The run that they are inherited from. */
      run_id: string;
      /** The run is a revision. */
      is_revision?: true;
    }
  | ({
      /** A revision's files have taken in the commits of the branch that it adds to. */
      type: "branch";
    } & BranchTaken)
  | {
      /** A user's message reaches the model. */
      type: "message";
      /** The message's id. The one that a fork starts with has none, since it is in no inbox. */
      message_id?: string;
      /** What it says. */
      text: string;
      /** The name of the caller who sent it. */
      by?: string;
    }
  | {
      /** The agent has started a child run, and waits for it. */
      type: "delegation";
      /** The child's id. */
      run_id: string;
      /** The child's workflow. */
      workflow: string;
    }
  | {
      /** A child run has ended. */
      type: "delegation_ended";
      /** The child's id. */
      run_id: string;
      /** What it cost. It is null if a model has no price. */
      cost_usd: number | null;
      /** What it cost without the models that have no price. */
      priced_usd: number;
      /** The tokens that it used. */
      usage: Usage;
      /** The most that its calls of unknown cost can have used. */
      unconfirmed: Hold;
    }
  | {
      /** The run has found its instructions, skills and MCP tools, before its first request. */
      type: "conventions";
      /** The `AGENTS.md` and `CLAUDE.md` files. */
      instruction_files: InstructionFile[];
      /** The skills that the model can load. */
      skills: ListedSkill[];
      /** The tools of the workflow's MCP servers. */
      mcp_tools: McpTool[];
      /** The tools that a skill has already ruled out. */
      withheld_tools: string[];
    }
  | {
      /** The agent is given an instructions file. */
      type: "instructions";
      /** The file's path. */
      path: string;
      /** What the agent is shown of it. */
      text: string;
      /** The text was cut to fit. */
      cut?: true;
    }
  | {
      /** The agent is given a skill. */
      type: "skill";
      /** The skill's name. */
      name: string;
      /** Where it comes from. */
      source: Skill["source"];
      /** Whether the agent asked for it, or a phrase in the task loaded it. */
      by: "agent" | "trigger";
      /** What the agent gives up from now on. */
      permissions?: Limits;
      /** What the agent is shown of it. */
      text: string;
      /** The text was cut to fit. */
      cut?: true;
    }
  | {
      /** A single-shot run is shown part of the repository. */
      type: "context";
      /** The files that were chosen. */
      files: string[];
      /** What the model is shown. */
      text: string;
    }
  | {
      /** Sixphase tells the model something. */
      type: "note";
      /** What it says. */
      text: string;
      /** What it shows the model as data. */
      output?: string;
      /** What was wrong with an answer that it sends back. */
      about?: "output" | "citations" | "conflicts";
    }
  | ({
      /** The conversation has been made shorter. */
      type: "compaction";
      /** Its size before. */
      tokens_before: number;
      /** Its size now. */
      tokens_after: number;
    } & Compaction)
  | {
      /** A call to a model has ended. */
      type: "model_call";
      /** What the call was for. */
      phase: ModelPhase;
      /** The model that answered. */
      model: string;
      /** The API's own stop reason. It is null if the reply broke off. */
      stop_reason: string | null;
      /** The tokens that it used. */
      usage: Usage;
      /** What it cost. It is null if the model has no price. */
      cost_usd: number | null;
      /** How long it took. */
      duration_ms: number;
      /** The API's summary of the thinking that the call paid for. */
      thinking_summary?: string;
      /** How many of the output tokens were thinking, if the API said. */
      thinking_tokens?: number;
      /** It is present if the model stood in for the one that the workflow names. */
      fallback?: Fallback;
    }
  | ({
      /** The workflow's model has just failed, and the next calls go to its fallback. */
      type: "model_fallback";
      /** The model that stands in. */
      model: string;
      /** How the first one failed. */
      reason: string;
    } & Fallback)
  | {
      /** The run waits for the model's API or for a sandbox, and will try again. */
      type: "retry";
      /** What failed. */
      reason: string;
      /** How long it waits. */
      wait_ms: number;
      /** It waits only for a sandbox to start. */
      is_cold_start?: true;
    }
  | {
      /** A call is still open, but nothing is coming. */
      type: "stalled";
      /** What is being waited for. */
      reason: string;
      /** When the call went silent. */
      since: string;
    }
  | {
      /** What the run was waiting for is back. */
      type: "resumed";
    }
  | {
      /** The API no longer accepts the thinking blocks so far, so they are left out from here on. */
      type: "thinking_dropped";
    }
  | {
      /** The model has written its plan. */
      type: "thought";
      /** The plan. */
      text: string;
      /** The API's summary of the thinking behind it. */
      api_summary?: string;
      /** Why the model refused to plan. The run then acts without a plan. */
      refusal?: string;
    }
  | {
      /** A second model has judged the plan. */
      type: "critique";
      /** With `revise`, the gaps go back to the thinking phase, once. */
      verdict: "proceed" | "revise";
      /** What the plan lacks. */
      gaps: string[];
      /** The reply could not be read, so the plan stands. */
      unreadable?: true;
    }
  | {
      /** The model has said something in the action phase. */
      type: "reply";
      /** What it said. */
      text: string;
      /** Whether this is its answer, with no tool call beside it. */
      final: boolean;
    }
  | ({
      /** The model has called a tool. */
      type: "tool_call";
    } & ToolCall)
  | {
      /** A safety layer has refused a call, a task, a message or an answer. */
      type: "denied";
      /** The id of the call, if it was one. */
      call_id?: string;
      /** The tool that was called. */
      tool?: string;
      /** The layer that refused. */
      layer: Layer;
      /** The rule that matched. */
      rule?: string;
      /** Why it was refused. */
      reason: string;
      /** A person could have allowed it, and none decided. */
      is_unanswered?: true;
    }
  | ({
      /** A person is asked to decide. The event comes once when they are asked, and once when it is decided. */
      type: "approval";
    } & Approval)
  | ({
      /** A call to a tool has ended. */
      type: "tool_result";
    } & ToolResult)
  | {
      /** The change from another run no longer applies. */
      type: "conflict";
      /** The run that made the change. */
      run_id: string;
    }
  | ({
      /** The run's files have been saved. */
      type: "checkpoint";
    } & Checkpoint)
  | ({
      /** One check has run. */
      type: "check";
      /** Whether the agent ran it, or Sixphase did. */
      by: "agent" | "sixphase";
    } & CheckResult)
  | {
      /** The checks have started on the starting tree. */
      type: "baseline_started";
    }
  | {
      /** The results of the checks on the starting tree are known. */
      type: "baseline";
      /** What fails there. */
      failing: string[];
      /** The results were kept from an earlier run. */
      cached?: true;
    }
  | {
      /** The files behind an answer have been checked. If they failed, or with a `cue`, the agent has to answer again. */
      type: "verification";
      /** Whether they passed. */
      passed: boolean;
      /** The git tree that was checked. */
      tree: string;
      /** What the agent is shown. */
      output?: string;
      /** The change's grade. */
      proof?: Proof;
      /** The section of `prompts/cues.md` that the agent is given. */
      cue?: Cue;
      /** The change weakens a test that the branch has, and that the base may lack. */
      weakens_branch?: true;
    }
  | {
      /** A program's schema and validator have judged an answer. */
      type: "validation";
      /** Why the agent has to answer again. */
      problem?: string;
      /** The answer, as the schema parsed it. */
      output?: Record<string, unknown>;
    }
  | ({
      /** The run has ended, and so does its stream of events. */
      type: "finished";
      /** The model's final answer. */
      answer: string | null;
      /** What the run cost. It is null if a model has no price. */
      cost_usd: number | null;
    } & Outcome);

interface EventTraits {
  /** What a fork gets. It has a `remembered` event in its conversation, but did not pay for it, and earns no verdict from it. */
  inherited: "whole" | "remembered" | "not";
  /** It is part of the story of what the agent did, as a reader outside the conversation is told it. */
  isStory?: true;
  /** Its `text` is something that the model was told. */
  isTold?: true;
}

export const EVENT_TRAITS = {
  notice: { inherited: "not" },
  setup: { inherited: "not" },
  fallback: { inherited: "not" },
  profile: { inherited: "not" },
  phase: { inherited: "remembered" },
  forked: { inherited: "whole" },
  branch: { inherited: "whole" },
  message: { inherited: "remembered", isStory: true, isTold: true },
  delegation: { inherited: "remembered" },
  delegation_ended: { inherited: "remembered" },
  conventions: { inherited: "remembered" },
  instructions: { inherited: "whole", isTold: true },
  skill: { inherited: "whole", isTold: true },
  context: { inherited: "whole", isTold: true },
  note: { inherited: "whole", isTold: true },
  compaction: { inherited: "whole" },
  model_call: { inherited: "remembered" },
  model_fallback: { inherited: "not" },
  retry: { inherited: "not" },
  stalled: { inherited: "not" },
  resumed: { inherited: "not" },
  thinking_dropped: { inherited: "whole" },
  thought: { inherited: "whole", isStory: true },
  critique: { inherited: "remembered", isStory: true },
  reply: { inherited: "whole", isStory: true },
  tool_call: { inherited: "whole", isStory: true },
  denied: { inherited: "whole" },
  // A person's answer above all must not carry over.
  approval: { inherited: "not" },
  tool_result: { inherited: "whole", isStory: true },
  conflict: { inherited: "whole" },
  checkpoint: { inherited: "whole" },
  check: { inherited: "whole" },
  baseline_started: { inherited: "not" },
  baseline: { inherited: "whole" },
  verification: { inherited: "remembered", isStory: true },
  validation: { inherited: "remembered", isStory: true },
  finished: { inherited: "not", isStory: true },
} as const satisfies Record<EventBody["type"], EventTraits>;

export type RunEvent = EventBody & {
  /** The event's number, which counts from 1 with no gaps. */
  seq: number;
  /** When it happened. */
  time: string;
  /** The iteration that it belongs to. */
  iteration: number;
  /** It was copied from the run that this one carries on from. */
  inherited?: true;
};
export type EventOf<T extends EventBody["type"]> = Extract<RunEvent, { type: T }>;

type Traits = typeof EVENT_TRAITS;
type EventWith<Trait extends keyof EventTraits> = EventOf<
  { [Type in keyof Traits]: Trait extends keyof Traits[Type] ? Type : never }[keyof Traits]
>;

export type StoryEvent = EventWith<"isStory">;

export function isStory(event: RunEvent): event is StoryEvent {
  return "isStory" in EVENT_TRAITS[event.type];
}

export function isTold(event: RunEvent): event is EventWith<"isTold"> {
  return "isTold" in EVENT_TRAITS[event.type];
}

export interface Delta {
  /** The model is writing. This event has no `seq` or `time`, is not stored, and reaches only the clients of the process that makes the call. The event that follows has all the text. */
  type: "delta";
  /** What the call is for. */
  phase: ModelPhase;
  /** The iteration that it belongs to. */
  iteration: number;
  /** The next piece of the text. */
  text: string;
}
