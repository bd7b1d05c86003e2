import { createHash } from "node:crypto";
import type { ToolCall, ToolResult } from "../runs/events.js";
import { type Dispatched, dispatch } from "../safety/pipeline.js";
import { cutToFit, resultLimit } from "../tools/cut.js";
import { findTool } from "../tools/registry.js";
import { requestPlan } from "../tools/request-plan.js";
import type { Tool, ToolContext } from "../tools/tool.js";
import { openCheckout } from "./prepare.js";
import { type Activity, done, type Step } from "./step.js";

const EMPTY_SEARCHES_THAT_SURPRISE = 2;
const PARALLEL_READS = 16;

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
  const alike = end < 0 ? calls : calls.slice(0, end);
  return alike.slice(0, effect === "read" ? PARALLEL_READS : effect === "write" ? undefined : 1);
}

async function runGroup(step: Step, group: readonly ToolCall[]): Promise<void> {
  const { run, signal, services } = step;
  const { batch, checkpoint } = run.progress;
  const checkout = await openCheckout(step);
  const known = new Map(run.progress.known);
  const context: ToolContext = {
    run,
    store: services.store,
    checkout,
    signal,
    known,
    emit: (event) => step.emit(event),
  };
  const effect = effectOf(group[0]);
  const reads = effect === "read" ? await Promise.all(group.map((call) => dispatch(call, context))) : [];

  let surprise = batch.results.find((result) => result.surprise)?.surprise;
  let { emptySearches } = run.progress;
  const results: ToolResult[] = [];
  for (const [index, call] of group.entries()) {
    const isSkipped = effect === "write" && surprise;
    const output = reads[index] ?? (isSkipped ? skipped(isSkipped) : await dispatch(call, context));
    emptySearches = output.empty ? emptySearches + 1 : 0;
    if (emptySearches >= EMPTY_SEARCHES_THAT_SURPRISE) output.surprise = "several searches found nothing";
    if (output.file) known.set(output.file.path, output.file.hash);
    surprise ??= output.surprise;
    results.push(await toResult(call, output, context));
  }

  // Results are emitted only now: none may claim an edit that is not in a stored checkpoint.
  const saved = effect === "write" && (await checkout.checkpoint(checkpoint));
  for (const result of results) step.emit({ type: "tool_result", ...result });
  if (saved) step.emit({ type: "checkpoint", ...saved });
  await step.save();
}

function skipped(surprise: string): Dispatched {
  return {
    text: `Skipped, because earlier in this reply ${surprise}. Nothing was changed by this call.`,
    failed: true,
  };
}

async function toResult(call: ToolCall, output: Dispatched, context: ToolContext): Promise<ToolResult> {
  const { spec, progress } = context.run;
  const limit = resultLimit(spec.workflow.context_budget, progress.batch.calls.length);
  const { failed, surprise, empty, file } = output;
  return {
    call_id: call.call_id,
    tool: call.tool,
    output: await cutToFit(output, limit, context),
    is_error: failed,
    signature: signatureOf(call, output.text),
    surprise,
    empty,
    file,
  };
}

/** Test runners print how long they took, which would make every repeat look new. */
function signatureOf(call: ToolCall, text: string): string {
  const timings = /\d+(\.\d+)?\s?(ms|s|secs?|seconds)\b|duration\w*\W+[\d.]+|\d\d:\d\d:\d\d(\.\d+)?/gi;
  const result = effectOf(call) === "check" ? text.replace(timings, "") : text;
  return createHash("sha256")
    .update(JSON.stringify([call.tool, call.input, result]))
    .digest("base64url")
    .slice(0, 10);
}

/** An unknown tool is refused without touching anything, which makes it a read. */
function effectOf(call: ToolCall | undefined): Tool["effect"] {
  return findTool(call?.tool ?? "")?.effect ?? "read";
}
