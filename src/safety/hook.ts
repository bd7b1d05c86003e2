import { appliesTo, type Hook, type HookPoint } from "../config/rules.js";
import type { EventBody } from "../runs/events.js";
import type { Run } from "../runs/run.js";
import { describeExit } from "../system/run-program.js";
import { clip } from "../text.js";
import type { Checkout } from "../workspace/checkouts/checkout.js";
import { type ImpliedCall, readOf } from "./guards/call.js";
import { ruledCalls } from "./guards/implied.js";

export interface HookContext {
  run: Run;
  checkout: Checkout;
  signal: AbortSignal;
  emit(event: EventBody): void;
}

/** The names and the exit code are Claude Code's, so that a script written for it can serve here. */
const EVENT_NAMES = {
  run_start: "SessionStart",
  before_tool: "PreToolUse",
  after_tool: "PostToolUse",
  before_finish: "Stop",
};
const BLOCK = 2;

type Details = { tool_name?: string } & Record<string, unknown>;

/** Runs the operator's hooks for one point, in order, and resolves to the first objection. */
export async function runHooks(
  point: HookPoint,
  details: Details,
  context: HookContext,
): Promise<string | undefined> {
  for (const hook of context.run.spec.workflow.hooks[point]) {
    const objection = appliesTo(hook, details.tool_name) && (await runHook(hook, point, details, context));
    if (objection) return objection;
  }
  return undefined;
}

/** Runs each `before_tool` hook once for each call that the tool `by` implies, under the first name that the hook is for. */
export async function runImpliedHooks(
  calls: readonly ImpliedCall[],
  by: string,
  context: HookContext,
): Promise<string | undefined> {
  for (const call of calls) {
    for (const hook of context.run.spec.workflow.hooks.before_tool) {
      const ruled = ruledCalls(call).find(({ tool_name }) => appliesTo(hook, tool_name));
      const objection = ruled && (await runHook(hook, "before_tool", { ...ruled, implied_by: by }, context));
      if (objection) return `${call.subject}: ${objection}`;
    }
  }
  return undefined;
}

/** Whether the hooks about reading let the tool `by` show a file. */
export async function passesReadHooks(path: string, by: string, context: HookContext): Promise<boolean> {
  return !(await runImpliedHooks([readOf(path)], by, context));
}

async function runHook(
  { command, timeout_seconds = 60 }: Hook,
  point: HookPoint,
  details: Details,
  { run: { spec, progress }, checkout, signal, emit }: HookContext,
): Promise<string | undefined> {
  const input = JSON.stringify({
    hook_event_name: EVENT_NAMES[point],
    run_id: spec.id,
    session_id: spec.id,
    workflow: spec.workflow.name,
    iteration: progress.iteration,
    cwd: checkout.root,
    ...details,
  });
  // A hook is not sandboxed, so it starts in the operator's folder, where the agent cannot plant a script.
  const result = await checkout.runHook(`exec >/dev/null\n${command}`, {
    cwd: spec.hook_folder,
    timeoutMs: timeout_seconds * 1000,
    input,
    signal,
  });
  const stderr = clip(result.output, 4000);
  if (result.exitCode === BLOCK) return stderr || `The ${point} hook gave no reason.`;
  if (result.exitCode === 0) return undefined;

  const failure = `The ${point} hook ${describeExit(result)}. ${stderr}`.trim();
  if (point === "before_tool") return failure;
  emit({ type: "notice", text: failure });
  return undefined;
}
