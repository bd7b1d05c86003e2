import { createHash } from "node:crypto";
import { flatten } from "./rules.js";

const LOOKBACK_BLOCKS = 20;
const SHORTEST_PREFIX = 1024;

/** The prompt cache: a byte-exact prefix match per model, written only at breakpoints. */
export class PromptCache {
  #prefixes = new Set();

  usageFor(body) {
    // These settings invalidate the messages, but not the tools or the system prompt.
    const settings = JSON.stringify([body.tool_choice, body.thinking, body.output_config]);
    const hash = createHash("sha256").update(body.model);
    let total = 0;
    const prefixes = flatten(body).map(({ section, text, tokens, marked }) => {
      total += tokens;
      hash.update(section === "messages" ? settings + text : text);
      return { key: hash.copy().digest("hex"), tokens: total, marked };
    });

    const breakpoints = [...prefixes.keys()].filter((index) => prefixes[index].marked);
    const hits = breakpoints
      .flatMap((index) => prefixes.slice(Math.max(0, index - LOOKBACK_BLOCKS + 1), index + 1))
      .filter(({ key }) => this.#prefixes.has(key));
    const written = breakpoints
      .map((index) => prefixes[index])
      .filter(({ tokens }) => tokens >= SHORTEST_PREFIX);
    for (const { key } of written) this.#prefixes.add(key);

    const read = Math.max(0, ...hits.map(({ tokens }) => tokens));
    const cached = Math.max(read, written.at(-1)?.tokens ?? 0);
    return {
      input_tokens: total - cached,
      cache_creation_input_tokens: cached - read,
      cache_read_input_tokens: read,
    };
  }
}
