// The floor: the bare SDK sends the requests that a contender has sent, makes the searches, and stores nothing.

import Anthropic from "@anthropic-ai/sdk";
import type { Catalog, Row } from "../../../examples/retrieval/catalog.js";

export function openAgent(catalog: Catalog) {
  const client = new Anthropic({ maxRetries: 0 });

  async function ask(
    _task: string,
    onThought: (text: string) => void,
    requests: Anthropic.MessageStreamParams[],
  ) {
    let products: Row[] = [];
    for (const request of requests) {
      const stream = client.messages.stream(request).on("text", onThought).on("thinking", onThought);
      const last = (await stream.finalMessage()).content.at(-1);
      if (last?.type !== "tool_use") continue;
      if (last.name === "search") catalog.search(Object(last.input).words);
      else products = Object(last.input).products;
    }
    return products;
  }
  return { ask };
}
