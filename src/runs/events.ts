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
  call_id: string;
  tool: string;
  input: unknown;
}

export interface ToolResult {
  call_id: string;
  tool: string;
  /** What the model was shown. */
  output: string;
  is_error: boolean;
  /** Absent if the call never started. */
  duration_ms?: number;
  /** Equal for calls with the same input and the same result. */
  signature: string;
  /** Why the result should make the agent think again. */
  surprise?: string;
  /** A search that found nothing. */
  empty?: boolean;
  /** The file that the agent now knows, and a hash of its content. */
  file?: { path: string; hash: string };
  /** The picture that the model was shown beside `output`. */
  image?: Image;
  /** The file or folder that is no longer at `from`. With no `to`, it was deleted. */
  moved?: { from: string; to?: string };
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
  tool: string;
  input: unknown;
  /** Why a person is being asked. */
  reason: string;
}

export interface Approval extends Question {
  id: string;
  status: "pending" | "approved" | "denied" | "expired";
  deadline: string;
  /** What the person wrote. */
  answer?: string;
  /** Who decided. */
  by?: string;
}

export interface Compaction {
  strategy: "trim" | "summary";
  /** This iteration and those after it are kept whole. */
  kept_from: number;
  summary?: string;
}

export interface CheckResult {
  command: string;
  passed: boolean;
  exit_code: number | null;
}

export interface InstructionFile {
  path: string;
  /** Where its text is, which differs if it is a symlink. */
  file: string;
}

export interface ListedSkill {
  name: string;
  description: string;
  /** Present if it is the repository's. */
  folder?: string;
}

export interface McpTool {
  name: string;
  server: string;
  /** What the server calls it. */
  own_name: string;
  description: string;
  input_schema: { type: "object"; [keyword: string]: unknown };
}

/** How much of the branch that it adds to a run's files have taken in. */
export interface BranchTaken {
  tip: Checkpoint;
  /** The tip's tree, with the base merged in if `is_merge`, conflicts and all. */
  joined: string;
  is_merge: boolean;
  conflicts: string[];
  /** What the run's own change is measured from: `joined`, with the branch's side of each conflict. */
  start: Checkpoint;
  /** Whether people have commits on it. */
  has_others: boolean;
}

export interface Outcome {
  status: "completed" | "failed" | "cancelled";
  stop_reason: StopReason;
  error: string | null;
  cancelled_by?: string;
  shared_cap?: true;
  bad_request?: "first" | "later";
  in_outage?: true;
  /** The answer, as the workflow's `output_schema` reads it. */
  output?: Record<string, unknown>;
  reasoning_summary: string;
  /** The first line that the model gave the commit. */
  subject?: string;
  verified: boolean | null;
  branch: string | null;
  /** The commit that the branch was given. Absent if nothing was pushed. */
  commit?: string;
  pull_request?: string;
  changed_files: string[];
  /** A run from before format 3 has no `dependencies_changed`. */
  flags: { tests_changed: string[]; check_definitions_changed: string[]; dependencies_changed?: string[] };
  unread_messages: string[];
}

/** Everything that can happen in a run. The record and the model's transcript are both folds of these. */
export type EventBody =
  | { type: "notice"; text: string }
  | { type: "setup"; command: string; passed: boolean; output: string; cached?: true }
  /** Something that was detected cannot work on this machine, so the run goes on with these checks. */
  | { type: "fallback"; project: string; checks: string[] }
  /** A run that brings its own checks has changed them, or how they are set up. */
  | { type: "profile"; profile: Profile }
  /** An inherited phase says which `level` it ran at. */
  | { type: "phase"; phase: Phase; level?: ThinkingLevel }
  /** The events before this one are inherited from that run. */
  | { type: "forked"; run_id: string; is_revision?: true }
  | ({ type: "branch" } & BranchTaken)
  /** The message that a fork starts with has no id, since it is in no inbox. */
  | { type: "message"; message_id?: string; text: string; by?: string }
  | { type: "delegation"; run_id: string; workflow: string }
  /** What the child spent. `priced_usd` leaves out models with no price, which make `cost_usd` null. */
  | {
      type: "delegation_ended";
      run_id: string;
      cost_usd: number | null;
      priced_usd: number;
      usage: Usage;
      unconfirmed: Hold;
    }
  /** What the run found as it started. `withheld_tools` are those that a skill has already ruled out. */
  | {
      type: "conventions";
      instruction_files: InstructionFile[];
      skills: ListedSkill[];
      mcp_tools: McpTool[];
      withheld_tools: string[];
    }
  | { type: "instructions"; path: string; text: string; cut?: true }
  | {
      type: "skill";
      name: string;
      source: Skill["source"];
      by: "agent" | "trigger";
      permissions?: Limits;
      text: string;
      cut?: true;
    }
  /** What a single-shot run is shown of the repository. */
  | { type: "context"; files: string[]; text: string }
  /** Sixphase telling the model something, and showing it `output` as data. */
  | { type: "note"; text: string; output?: string; about?: "output" | "citations" | "conflicts" }
  | ({ type: "compaction"; tokens_before: number; tokens_after: number } & Compaction)
  | {
      type: "model_call";
      phase: ModelPhase;
      model: string;
      /** Null if the reply broke off. */
      stop_reason: string | null;
      usage: Usage;
      cost_usd: number | null;
      duration_ms: number;
      /** The API's summary of the thinking that the call paid for. */
      thinking_summary?: string;
      /** How many of the output tokens were thinking, if the API said. */
      thinking_tokens?: number;
      /** Present if the model stood in for the one that the workflow names. */
      fallback?: Fallback;
    }
  /** The workflow's model has just failed, and the next calls go to this one. */
  | ({ type: "model_fallback"; model: string; reason: string } & Fallback)
  | { type: "retry"; reason: string; wait_ms: number; is_cold_start?: true }
  /** A call is still open, but nothing is coming. */
  | { type: "stalled"; reason: string; since: string }
  /** What the run was waiting for is back. */
  | { type: "resumed" }
  /** The API no longer accepts the thinking blocks so far, so they are left out from here on. */
  | { type: "thinking_dropped" }
  /** With a `refusal`, there is no plan, and the run acts without one. */
  | { type: "thought"; text: string; api_summary?: string; refusal?: string }
  | { type: "critique"; verdict: "proceed" | "revise"; gaps: string[]; unreadable?: true }
  | { type: "reply"; text: string; final: boolean }
  | ({ type: "tool_call" } & ToolCall)
  | {
      type: "denied";
      call_id?: string;
      tool?: string;
      layer: Layer;
      rule?: string;
      reason: string;
      /** A person could have allowed it, and none decided. */
      is_unanswered?: true;
    }
  /** Once when it is asked, and once when it is decided. */
  | ({ type: "approval" } & Approval)
  | ({ type: "tool_result" } & ToolResult)
  /** The change from another run no longer applies. */
  | { type: "conflict"; run_id: string }
  | ({ type: "checkpoint" } & Checkpoint)
  | ({ type: "check"; by: "agent" | "sixphase" } & CheckResult)
  | { type: "baseline_started" }
  /** What fails on the starting tree. */
  | { type: "baseline"; failing: string[]; cached?: true }
  /** With a `cue`, or if it failed, the agent is shown `output` and has to answer again. */
  | {
      type: "verification";
      passed: boolean;
      tree: string;
      output?: string;
      proof?: Proof;
      cue?: Cue;
      /** It weakens a test that the branch has, and that the base may lack. */
      weakens_branch?: true;
    }
  /** A program's word on an answer. With a `problem` the agent has to answer again. `output` is as its schema parsed it. */
  | { type: "validation"; problem?: string; output?: Record<string, unknown> }
  | ({ type: "finished"; answer: string | null; cost_usd: number | null } & Outcome);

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

export type RunEvent = EventBody & { seq: number; time: string; iteration: number; inherited?: true };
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

/** Text as the model writes it. It is not stored: the event that follows has all of it. */
export interface Delta {
  type: "delta";
  phase: ModelPhase;
  iteration: number;
  text: string;
}
