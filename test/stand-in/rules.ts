// What the Messages API rejects, written from its docs and the SDK's types.

import { createHash } from "node:crypto";
import { findImageViolation, tokensOf } from "./images.js";

const PARAMETERS = [
  "model",
  "max_tokens",
  "messages",
  "system",
  "tools",
  "tool_choice",
  "thinking",
  "output_config",
  "stream",
  "metadata",
  "stop_sequences",
];

export const MODELS = {
  "claude-opus-5-5": { window: 1_000_000, maxOutput: 128_000, adaptive: true },
  "claude-sonnet-5-5": { window: 1_000_000, maxOutput: 128_000, adaptive: true },
  "claude-sonnet-5-6": { window: 1_000_000, maxOutput: 128_000, adaptive: true },
  "claude-haiku-4-5": { window: 200_000, maxOutput: 64_000, adaptive: false },
};

export const blocksOf = (content) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

/** Every block of a request in the order that the model reads them, without the cache marks. */
export function flatten(body) {
  const part =
    (section, role) =>
    ({ cache_control, ...block }) => {
      const text = JSON.stringify([role, block]);
      return {
        section,
        block,
        text,
        marked: Boolean(cache_control),
        tokens: tokensOf(block, text),
      };
    };
  return [
    ...(body.tools ?? []).map(part("tools")),
    ...blocksOf(body.system).map(part("system")),
    ...body.messages.flatMap(({ role, content }) => blocksOf(content).map(part("messages", role))),
  ];
}

/** A signature binds a thinking block to its model and to everything before it. */
export function sign(model, earlier, thinking) {
  return createHash("sha256")
    .update([model, ...earlier.map(({ text }) => text), thinking].join("\n"))
    .digest("base64");
}

/** The reason that the API would answer 400, if it would. */
export function findViolation(body, { window, mayContinue }) {
  const model = MODELS[body.model];
  const unknown = Object.keys(body).find((key) => !PARAMETERS.includes(key));
  if (unknown) return `${unknown}: is not supported for this model`;
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 1 || body.max_tokens > model.maxOutput) {
    return "max_tokens: is out of range";
  }
  if (
    body.thinking &&
    (body.thinking.type !== "adaptive" || "budget_tokens" in body.thinking || !model.adaptive)
  ) {
    return `thinking.type: "${body.thinking.type}" is not supported for this model`;
  }
  if (body.output_config?.effort && !model.adaptive)
    return "output_config.effort: is not supported for this model";
  if (body.tool_choice && !body.tools?.length) return "tool_choice: needs tools";
  if (["any", "tool"].includes(body.tool_choice?.type))
    return "tool_choice: forced tool use is not supported";
  for (const tool of body.tools ?? []) {
    if (!/^[\w-]{1,128}$/.test(tool.name) || tool.input_schema?.type !== "object")
      return "tools: invalid definition";
  }
  if (body.messages[0]?.role !== "user") return "messages: the first message must be the user's";
  if (body.messages.at(-1).role !== "user" && !mayContinue)
    return "messages: this model does not support prefill";
  return (
    badPairing(body.messages) ??
    findImageViolation(body.messages.flatMap(({ content }) => blocksOf(content))) ??
    badBlocks(body, window ?? model.window)
  );
}

function badPairing(messages) {
  const seen = new Set();
  let open = [];
  for (const [index, { content }] of messages.entries()) {
    const blocks = blocksOf(content);
    if (blocks.length === 0) return `messages.${index}: content must not be empty`;
    const results = blocks.filter(({ type }) => type === "tool_result").map((block) => block.tool_use_id);
    if (String(results.toSorted()) !== String(open.toSorted())) {
      return `messages.${index}: each tool_use needs exactly one tool_result in the next message`;
    }
    if (blocks.slice(0, results.length).some(({ type }) => type !== "tool_result")) {
      return `messages.${index}: tool_result blocks must come first`;
    }
    open = blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id);
    if (open.some((id) => seen.has(id) || !seen.add(id)))
      return `messages.${index}: tool_use ids must be unique`;
  }
  return open.length > 0 ? "messages: a tool_use has no tool_result" : undefined;
}

function badBlocks(body, window) {
  const parts = flatten(body);
  if (parts.filter(({ marked }) => marked).length > 4)
    return "A maximum of 4 blocks with cache_control may be provided";
  for (const [index, { block, marked, text }] of parts.entries()) {
    if (block.type === "text" && !block.text.trim())
      return "text content blocks must contain non-whitespace text";
    if (/(?<!\\)\\ud[89a-f]/.test(text)) return "The request body is not valid JSON: lone surrogate";
    if (block.type !== "thinking") continue;
    if (marked) return "cache_control cannot be set on thinking blocks";
    if (block.signature !== sign(body.model, parts.slice(0, index), block.thinking)) {
      return "Invalid `signature` in `thinking` block";
    }
  }
  const tokens = parts.reduce((sum, part) => sum + part.tokens, 0);
  return tokens > window ? `prompt is too long: ${tokens} tokens > ${window} maximum` : undefined;
}
