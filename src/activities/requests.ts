import type { ContentBlockParam, MessageParam } from "@anthropic-ai/sdk/resources/messages";
import type { Model } from "../config/models.js";
import { canWrite } from "../config/narrowing.js";
import { atHourLongPrice } from "../models/cost.js";
import type { Image } from "../models/image.js";
import { outputFormatOf } from "../models/output-format.js";
import { CACHED, type ModelRequest, PREAMBLE_TOKENS } from "../models/request.js";
import { thinkingAt } from "../models/thinking.js";
import type { Run } from "../runs/run.js";
import { awaitsPlanReview } from "../safety/approval.js";

// Thinking counts toward the limit, and some models cannot turn it off, so even a short plan needs some room.
const PLAN_LIMITS = { off: 2048, min: 2048, low: 4096, med: 16_000, high: 16_000 };
const CACHED_FOR_AN_HOUR = { cache_control: { type: "ephemeral", ttl: "1h" } } as const;

/** Phase 2. The tools are listed, so that the plan can name them, but none can be called. */
export function thinkingRequest(run: Run, model: Model): ModelRequest {
  const request = conversation(run, "thinking", model);
  if (run.transcript.tools.length > 0) request.params.tool_choice = { type: "none" };
  return { ...request, maxOutput: PLAN_LIMITS[run.spec.thinking_level] };
}

/** Phase 4. */
export function actionRequest(run: Run, model: Model): ModelRequest {
  const request = conversation(run, "action", model);
  const { output_schema } = run.spec.workflow;
  // Phase 6 holds the answer to all of the schema.
  const format = output_schema && outputFormatOf(output_schema);
  if (format) {
    request.params.output_config = { ...request.params.output_config, format };
    request.inputAtMost += Buffer.byteLength(JSON.stringify(format.schema));
  }
  return { ...request, maxOutput: 32_000 };
}

/**
 * Thinking and action have the same settings, so that they can share a cached prefix, but the API may keep one for
 * each `tool_choice`. It looks back only 20 blocks from a breakpoint, so one marks where each phase's last request
 * ended, and one marks the end of this request, for the next.
 */
function conversation(run: Run, phase: "thinking" | "action", model: Model): Omit<ModelRequest, "maxOutput"> {
  const { spec, transcript } = run;
  const { thinking: lastPlan, action: lastAction } = transcript.sent;
  const { length } = transcript.turns;
  const awaitsPerson = awaitsPlanReview(run) && canWrite(run.workflow);
  const isHourLong = awaitsPerson || run.progress.longWaits.areLikely(transcript.tokens);
  const cached = isHourLong ? CACHED_FOR_AN_HOUR : CACHED;

  const messages: MessageParam[] = [];
  let content: ContentBlockParam[] = [];
  let speaker: string | undefined;
  let count = 0;
  const images: string[] = [];
  // Plain, since it runs over thousands of turns for every call.
  for (const turn of transcript.turns) {
    const { role, image, thinker } = turn;
    let { block } = turn;
    count++;
    if (thinker && thinker !== model.id) continue;
    if (role !== speaker) {
      speaker = role;
      content = [];
      messages.push({ role, content });
    }
    if (image) {
      images.push(image.hash);
      if (block.type !== "tool_result") content.push(block);
      block = withImage(block, image);
    }
    const isBreakpoint = (count === lastPlan || count === lastAction || count === length) && !thinker;
    content.push(isBreakpoint ? ({ ...block, ...cached } as ContentBlockParam) : block);
  }

  return {
    phase,
    model: isHourLong ? atHourLongPrice(model) : model,
    params: {
      system: [{ type: "text", text: spec.prompts.system, ...cached }],
      ...(transcript.tools.length > 0 && { tools: transcript.tools }),
      messages,
      ...thinkingAt(spec.thinking_level, model),
    },
    inputAtMost: transcript.tokensAtMostFor(model.id) + PREAMBLE_TOKENS,
    images,
  };
}

/** A tool's result holds its image. Any other image is a block of its own. */
function withImage(block: ContentBlockParam, { media_type, hash }: Image): ContentBlockParam {
  const picture = { type: "image", source: { type: "base64", media_type, data: hash } } as const;
  if (block.type !== "tool_result") return picture;
  return { ...block, content: [{ type: "text", text: String(block.content) }, picture] };
}
