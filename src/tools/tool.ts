import type { z } from "zod";
import type { Workflow } from "../config/workflows.js";
import type { CommandContext } from "../environments/context.js";
import type { ToolResult } from "../runs/events.js";
import type { Pinning } from "../runs/pin.js";
import type { RunSpec } from "../runs/spec.js";
import type { RunStore } from "../runs/store.js";
import type { ApprovalContext } from "../safety/approval.js";
import type { ImpliedCall, Risks } from "../safety/guards/call.js";
import type { Place } from "../workspace/commands/boundary.js";
import type { McpServers } from "./mcp/servers.js";

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** What to add to the description in one workflow. */
  describe?(workflow: Workflow): string;
  /** Gives the type, the validation and the JSON Schema that the model sees. */
  input: z.ZodType<Input>;
  /** What the reference says of a built-in tool. The model sees none of it. */
  reference?: {
    /** What `permitted` asks of a workflow. */
    needs: string;
    /** What a rule's pattern is matched against. */
    matches?: string;
    notes?: string;
    /** The fields that `input` does not describe. */
    input?: Record<string, string>;
  };
  /** For checking its input. Default: the workflow's `command_timeout_seconds`. */
  timeoutSeconds?: number;
  traits: Traits;
  permitted(workflow: Workflow): boolean;
  /** Whether it is worth showing to a run that starts there. Default: yes. */
  isOfUse?(place: Pick<RunSpec, "source" | "profile">): boolean;
  /** The file or folder that a call is about. */
  path?(input: Input): string | undefined;
  /** What an approval rule's pattern is matched against, if not the path. */
  subjects?(input: Input, spec: RunSpec): string[];
  /** The reads, writes and commands that a call amounts to. It must change nothing. */
  implies?(input: Input, context: ToolContext): Promise<ImpliedCall[]>;
  /** The tool's own part of the validation layer, for the place that `path` leads to. */
  validate?(place: Place, context: ToolContext): Promise<void>;
  /** To wait for a person or for another run, it throws a `Suspension`. It is then run again. */
  run(input: Input, context: ToolContext, call: CallHandle): Promise<ToolOutput>;
}

/** All that the core knows about a tool. */
export interface Traits extends Risks {
  /** How neighbouring calls with the same value run. `sequential` ones share a checkpoint. */
  scheduling: "parallel" | "sequential" | "alone";
  /**
   * Present if no checkpoint can undo a call. The tool calls `begin` just before its effect, and a call that a crash
   * cut off after that is not made again. The model is told this instead.
   */
  atMostOnce?: string;
  /** It waits for nothing outside the run's files, so it needs no activity of its own. */
  brief?: true;
  /** It fetches packages, so what stops it also stops the checks from fetching new ones. */
  installs?: true;
  /** It is of use to a run that gets only one reply. */
  inSingleShot?: true;
}

export interface CallHandle {
  tool: string;
  /** Names this call in the run's log, and is the same each time that it is tried. */
  key: string;
  begin(): Promise<void>;
  /** Keeps what the call has done so far, for when it is run again after a suspension. */
  hold(state: unknown): Promise<void>;
  held: unknown;
}

export interface ToolContext extends CommandContext, ApprovalContext {
  store: RunStore;
  mcp: McpServers;
  pinning: Pinning;
  /** A hash of each file as the agent last saw it, including earlier calls of this reply. */
  known: Map<string, string>;
  /** Does a part of a call once, however often the call is tried. */
  once<T>(part: string, work: () => Promise<T>): Promise<T>;
}

export interface ToolOutput
  extends Pick<
    ToolResult,
    "surprise" | "empty" | "file" | "image" | "moved" | "reverted" | "wants_plan" | "blocked"
  > {
  text: string;
  /** Where the text's lines can be read again, should it have to be cut. */
  source?: { path: string; firstLine: number };
}

/** A call that did not work. The message goes to the model, so it says what to try instead. */
export class ToolError extends Error {}

export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}

/** For the model, about a call that was cut off after it had begun. */
export const CHECK_FIRST =
  "The outcome of this call is unknown: it may have had its effect. Check before you repeat it.";
