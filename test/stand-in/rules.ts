// What the Messages API rejects, written from its docs and the SDK's types.

import { createHash } from "node:crypto";
import { findImageViolation, tokensOf } from "./images.js";
import { findBadSetting, MODELS } from "./models.js";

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
  "diagnostics",
  "stop_sequences",
];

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
        isHourLong: cache_control?.ttl === "1h",
        tokens: tokensOf(block, text) + (block.type === "thinking" ? sealOf(block).tokens : 0),
      };
    };
  return [
    ...(body.tools ?? []).map(part("tools")),
    ...blocksOf(body.system).map(part("system")),
    ...body.messages.flatMap(({ role, content }) => blocksOf(content).map(part("messages", role))),
  ];
}

/** A signature binds a thinking block to its model and to everything before it, and holds the thinking itself. */
export function sign(model, earlier, thinking, hiddenTokens) {
  return `${hashOf(model, earlier, thinking)}.${model}.${hiddenTokens}`;
}

function hashOf(model, earlier, thinking) {
  return createHash("sha256")
    .update([model, ...earlier.map(({ text }) => text), thinking].join("\n"))
    .digest("base64");
}

/** Those in the recorded data folders of early formats have only the hash. */
function sealOf({ signature }) {
  const [hash, model, tokens = 0] = signature.split(".");
  return { hash, model, tokens: Number(tokens) };
}

/** The API leaves out another model's thinking blocks, with no error. */
export function withoutForeignThinking(body) {
  const isReadable = (block) =>
    block.type !== "thinking" || (sealOf(block).model ?? body.model) === body.model;
  const messages = body.messages.map((message) =>
    Array.isArray(message.content) ? { ...message, content: message.content.filter(isReadable) } : message,
  );
  return { ...body, messages };
}

/** The reason that the API would answer 400, if it would. */
export function findViolation(body, { window, mayContinue }) {
  const model = MODELS[body.model];
  const unknown = Object.keys(body).find((key) => !PARAMETERS.includes(key));
  if (unknown) return `${unknown}: is not supported for this model`;
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 1 || body.max_tokens > model.maxOutput) {
    return "max_tokens: is out of range";
  }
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
    findBadSetting(body) ??
    badFormat(body.output_config?.format?.schema) ??
    badPairing(body.messages) ??
    findImageViolation(body.messages.flatMap(({ content }) => blocksOf(content))) ??
    badBlocks(body, window ?? model.window)
  );
}

function badFormat(schema) {
  if (schema === null || typeof schema !== "object") return undefined;
  if (schema.$ref === "#") return "output_config.format.schema: recursive schemas are not supported";
  if (schema.type === "object" && schema.additionalProperties !== false)
    return "output_config.format.schema: additionalProperties must be false";
  return Object.values(schema).map(badFormat).find(Boolean);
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
  const lives = parts.filter(({ marked }) => marked).map(({ isHourLong }) => isHourLong);
  if (lives.some((isHourLong, index) => isHourLong && lives.slice(0, index).includes(false)))
    return "cache_control: a ttl='1h' block must not come after a ttl='5m' block";
  for (const [index, { block, marked, text }] of parts.entries()) {
    if (block.type === "text" && !block.text.trim())
      return "text content blocks must contain non-whitespace text";
    if (/(?<!\\)\\ud[89a-f]/.test(text)) return "The request body is not valid JSON: lone surrogate";
    if (block.type !== "thinking") continue;
    if (marked) return "cache_control cannot be set on thinking blocks";
    if (sealOf(block).hash !== hashOf(body.model, parts.slice(0, index), block.thinking)) {
      return "Invalid `signature` in `thinking` block";
    }
  }
  const tokens = parts.reduce((sum, part) => sum + part.tokens, 0);
  return tokens > window ? `prompt is too long: ${tokens} tokens > ${window} maximum` : undefined;
}
