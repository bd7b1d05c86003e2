import { createHash } from "node:crypto";
import { serverOf } from "../config/mcp.js";
import { deliverInstructions } from "../conventions/instructions.js";
import { Room } from "../conventions/room.js";
import type { ToolCall, ToolResult } from "../runs/events.js";
import { updateKnown } from "../runs/known.js";
import { NeedsAnswer } from "../safety/approval.js";
import { runImpliedHooks } from "../safety/hook.js";
import { admit, type Dispatched, permit } from "../safety/pipeline.js";
import { findBrokenRule } from "../safety/prompt.js";
import { cutToFit, resultLimit } from "../tools/cut.js";
import { findTool } from "../tools/registry.js";
import { requestPlan } from "../tools/request-plan.js";
import { mayChangeFiles, readOf, runsCode, type Tool, type ToolContext } from "../tools/tool.js";
import { delegateTo } from "./delegation.js";
import { commandContext, openCheckout } from "./prepare.js";
import { block } from "./screen.js";
import { type Activity, done, type Step, stop } from "./step.js";

const EMPTY_SEARCHES_THAT_SURPRISE = 2;
const GROUP_SIZES = {
  read: 16,
  write: Number.POSITIVE_INFINITY,
  check: 1,
  script: 1,
  command: 1,
  delegation: 1,
  external: 1,
  skill: 1,
  ending: 1,
};

/**
 * Phase 5. The batch runs in groups, and each group's results are stored with the checkpoint that it
 * ends in. A repeated step starts from that checkpoint with the next group, so each edit happens once.
 */
export const runTools: Activity<"runTools"> = async (step) => {
  const { calls, results } = step.run.progress.batch;
  while (results.length < calls.length) {
    step.signal.throwIfAborted();
    await runGroup(step, nextGroup(calls.slice(results.length)));
  }
  const reason = results.find(({ blocked }) => blocked)?.blocked;
  if (reason) {
    // The rules see the model's own words, as they do an answer's.
    const { input } = calls[results.findIndex(({ blocked }) => blocked)] as { input: { reason: string } };
    const broken = findBrokenRule(step.run.spec.guardrails.output.rules, input.reason);
    return broken ? block(step, "The reason for stopping", broken) : stop("blocked", reason);
  }
  return done({
    signatures: results.map(({ signature }) => signature),
    surprised: results.some(({ surprise }) => surprise),
    wantsPlan: results.some(({ tool, is_error }) => tool === requestPlan.name && !is_error),
  });
};

/** Neighbouring reads, neighbouring writes, or one call of any other kind. */
function nextGroup(calls: readonly ToolCall[]): ToolCall[] {
  const effect = effectOf(calls[0]);
  const end = calls.findIndex((call) => effectOf(call) !== effect);
  return (end < 0 ? calls : calls.slice(0, end)).slice(0, GROUP_SIZES[effect]);
}

async function runGroup(step: Step, group: readonly ToolCall[]): Promise<void> {
  const { run } = step;
  const { store, mcp } = step.services;
  const checkout = await openCheckout(step);
  const context: ToolContext = {
    ...commandContext(step, checkout),
    store,
    mcp,
    known: new Map(run.progress.known),
    delegate: (request, key) => delegateTo(step, checkout, request, key),
    permit: (calls, key, by) => permit(calls, key, by, context),
    passesReadHooks: async (path, by) => !(await runImpliedHooks([readOf(path)], by, context)),
    isConfined: () => checkout.isConfined(run, step.signal),
  };

  const results: ToolResult[] = [];
  let { emptySearches } = run.progress;
  const dispatched = await dispatchGroup(group, context);
  for (const [call, output] of dispatched) {
    emptySearches = output.empty ? emptySearches + 1 : 0;
    if (emptySearches >= EMPTY_SEARCHES_THAT_SURPRISE) output.surprise = "several searches found nothing";
    results.push(await toResult(call, output, context));
  }

  // Results are emitted only now: none may claim an edit that is not in a stored checkpoint.
  const saved = changesFiles(group[0]) && (await checkout.checkpoint(run.progress.checkpoint));
  for (const result of results) step.emit({ type: "tool_result", ...result });
  if (saved) step.emit({ type: "checkpoint", ...saved });
  await deliverNestedInstructions(dispatched, context);
  // Reads can be done again, and the step's result follows at once.
  await step.save(undefined, undefined, { isLazy: effectOf(group[0]) === "read" });
}

async function deliverNestedInstructions(
  dispatched: readonly [ToolCall, Dispatched][],
  context: ToolContext,
): Promise<void> {
  const { run } = context;
  const touched = dispatched.flatMap(([, { touched }]) => touched ?? []);
  await deliverInstructions(run.progress.conventions?.instruction_files ?? [], touched, new Room(run), {
    ...context,
    history: context.checkout.history,
  });
}

/** Ends early at a call that needs a person, so that what came before it is stored before the run waits. */
async function dispatchGroup(
  group: readonly ToolCall[],
  context: ToolContext,
): Promise<[ToolCall, Dispatched][]> {
  const { batch, iteration } = context.run.progress;
  let surprise = batch.results.find((result) => result.surprise)?.surprise;
  const isBlocked = batch.results.some(({ blocked }) => blocked);
  const starts: [ToolCall, () => Promise<Dispatched>][] = [];

  for (const [index, call] of group.entries()) {
    const skip = isBlocked ? "you reported that you are blocked" : changesFiles(call) && surprise;
    if (skip) {
      const text = `Skipped, because earlier in this reply ${skip}. Nothing was changed by this call.`;
      starts.push([call, async () => ({ text, failed: true })]);
      continue;
    }
    const key = `${iteration}.call.${batch.results.length + index}`;
    const start = await admit(call, key, context).catch((error) => {
      if (index === 0 || !(error instanceof NeedsAnswer)) throw error;
    });
    if (!start) break;

    // Reads start together, below. Anything else finishes before the next call is even admitted.
    const output = effectOf(call) === "read" ? undefined : await start();
    if (output) updateKnown(context.known, output);
    surprise ??= output?.surprise;
    starts.push([call, output ? async () => output : start]);
  }
  return Promise.all(starts.map(async ([call, start]) => [call, await start()]));
}

async function toResult(call: ToolCall, output: Dispatched, context: ToolContext): Promise<ToolResult> {
  const { spec, progress } = context.run;
  const limit = resultLimit(spec.workflow.context_budget, progress.batch.calls.length);
  const { failed, surprise, empty, file, image, moved, blocked, duration_ms } = output;
  return {
    call_id: call.call_id,
    tool: call.tool,
    output: await cutToFit(output, limit, context),
    is_error: failed,
    duration_ms,
    signature: signatureOf(call, output.text + (image?.hash ?? "")),
    surprise,
    empty,
    file,
    image,
    moved,
    blocked,
  };
}

/** Test runners print how long they took, which would make every repeat look new. */
function signatureOf(call: ToolCall, text: string): string {
  const timings =
    /\b\d+(\.\d+)?\s?(ms|s|secs?|seconds)\b|duration\w{0,20}\W{1,20}[\d.]+|\d\d:\d\d:\d\d(\.\d+)?/gi;
  const result = runsCode(effectOf(call)) ? text.replace(timings, "") : text;
  return createHash("sha256")
    .update(JSON.stringify([call.tool, call.input, result]))
    .digest("base64url")
    .slice(0, 10);
}

function changesFiles(call: ToolCall | undefined): boolean {
  return mayChangeFiles(effectOf(call));
}

/** An unknown tool is refused without touching anything, which makes it a read. */
function effectOf(call: ToolCall | undefined): Tool["effect"] {
  const name = call?.tool ?? "";
  return serverOf(name) ? "external" : (findTool(name)?.effect ?? "read");
}
