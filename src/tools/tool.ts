import type { z } from "zod";
import type { Workflow } from "../config/workflows.js";
import type { Secrets } from "../guards/secrets.js";
import type { McpServers } from "../mcp/servers.js";
import type { EventBody, ToolResult } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import type { RunSpec } from "../runs/spec.js";
import type { RunStore } from "../runs/store.js";
import type { Checkout } from "../workspace/checkout.js";
import type { CommandContext } from "../workspace/environments/context.js";

export interface ToolContext {
  run: Run;
  store: RunStore;
  secrets: Secrets;
  mcp: McpServers;
  checkout: Checkout;
  signal: AbortSignal;
  /** A hash of each file as the agent last saw it, including earlier calls of this batch. */
  known: Map<string, string>;
  emit(event: EventBody): void;
  delegate(request: DelegateRequest, key: string): Promise<ToolOutput>;
  /**
   * For calls that are known only once the tool `by` has run. It throws `Denial` if a rule or a hook stops one. If a
   * rule asks, the run is suspended, and the tool runs again with the answer, which covers only the calls that it listed.
   */
  permit(calls: readonly ImpliedCall[], key: string, by: string): Promise<void>;
  /** Whether the hooks on `read_file` let the tool `by` show a file. */
  passesReadHooks(path: string, by: string): Promise<boolean>;
  mayAddPackages: CommandContext["mayAddPackages"];
  /** Whether a sandbox really holds the commands. */
  isConfined(): Promise<boolean>;
}

/** A call of an older tool that a call amounts to. The operator's rules and hooks for that tool hold for it. */
export interface ImpliedCall {
  kind: "read" | "write" | "command";
  /** A real path from the root, or a shell command. */
  subject: string;
}

export const readOf = (path: string): ImpliedCall => ({ kind: "read", subject: path });
export const writeOf = (path: string): ImpliedCall => ({ kind: "write", subject: path });
export const commandOf = (command: string): ImpliedCall => ({ kind: "command", subject: command });

export interface DelegateRequest {
  workflow: string;
  task: string;
}

export interface ToolOutput
  extends Pick<ToolResult, "surprise" | "empty" | "file" | "image" | "moved" | "blocked"> {
  text: string;
  /** Where the text's lines can be read again, should it have to be cut. */
  source?: { path: string; firstLine: number };
}

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** What to add to the description in one workflow. */
  describe?(workflow: Workflow): string;
  /** Gives the type, the validation and the JSON Schema that the model sees. */
  input: z.ZodType<Input>;
  /**
   * Reads run in parallel, and writes in order. Any other call runs alone, and a check's changes to files
   * are not kept. After a surprise, calls that may change files are skipped.
   */
  effect: "read" | "write" | "check" | "script" | "command" | "delegation" | "external" | "skill" | "ending";
  permitted(workflow: Workflow): boolean;
  /** The file or folder that a call is about. */
  path?(input: Input): string | undefined;
  /** What an approval rule's pattern is matched against, if not the path. */
  subjects?(input: Input, spec: RunSpec): string[];
  /** The calls of older tools that this one amounts to. It must change nothing. */
  implies?(input: Input, context: ToolContext): Promise<ImpliedCall[]>;
  /** Why every call waits for a person. The tool then runs whatever they answer. */
  alwaysAsks?: string;
  /** `key` names this call in the run's log. */
  run(input: Input, context: ToolContext, key: string): Promise<ToolOutput>;
}

/** A call that did not work. The message goes to the model, so it says what to try instead. */
export class ToolError extends Error {}

export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}

export const canRead = ({ permissions }: Workflow): boolean => permissions.fs_read;
export const canWrite = ({ permissions }: Workflow): boolean => permissions.fs_write === "workspace";

/** An MCP server's word that a tool only reads is not taken. */
export function mayChangeFiles(effect: Tool["effect"]): boolean {
  return ["write", "script", "command", "delegation", "external"].includes(effect);
}

export function runsCode(effect: Tool["effect"]): boolean {
  return ["check", "script", "command"].includes(effect);
}
