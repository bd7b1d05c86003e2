// The retrieval example on LangGraph's prebuilt agent. A step is one call, and the thought is the API's own thinking.

import { isDeepStrictEqual } from "node:util";
import { ChatAnthropic } from "@langchain/anthropic";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createAgent, modelCallLimitMiddleware, ToolMessage, type ToolRuntime, tool } from "langchain";
import { z } from "zod";
import type { Catalog, Row } from "../../../examples/retrieval/catalog.js";

const systemPrompt = `You find products for the customers of a British hardware shop.
If a search finds nothing, try fewer words or other words. Answer with the rows that fit, exactly as they came.`;

const Answer = z.object({
  products: z.array(z.object({ sku: z.string(), name: z.string(), cents: z.int() })),
});

/** An error goes back to the model. A `responseFormat` would need a middleware for that, whose jump skips the limit. */
const answer = tool(
  ({ products }, { state }: ToolRuntime<{ messages: unknown[] }>) => {
    const searches = state.messages
      .filter(ToolMessage.isInstance)
      .filter(({ name, status }) => name === "search" && status !== "error");
    const rows: Row[] = searches.flatMap(({ text }) => JSON.parse(text));
    const invented = products.find((product) => !rows.some((row) => isDeepStrictEqual(row, product)));
    if (invented) throw new Error(`No search returned ${JSON.stringify(invented)}.`);
    if (products.length === 0 && searches.length < 2) throw new Error("Try other words before you give up.");
    return JSON.stringify(products);
  },
  { name: "answer", description: "Gives the answer.", schema: Answer, returnDirect: true },
);

export function openAgent(catalog: Catalog, home: string) {
  const search = tool(({ words }) => JSON.stringify(catalog.search(words)), {
    name: "search",
    description: "Gives up to five products that have all of the words.",
    schema: z.object({ words: z.string() }),
  });
  const checkpointer = SqliteSaver.fromConnString(`${home}/checkpoints.db`);
  checkpointer.db.pragma("synchronous = FULL");
  const agent = createAgent({
    model: new ChatAnthropic("claude-sonnet-5-5", { thinking: { type: "adaptive", display: "summarized" } }),
    systemPrompt,
    tools: [search, answer],
    middleware: [modelCallLimitMiddleware({ runLimit: 5, exitBehavior: "error" })],
    checkpointer,
  });

  async function ask(task: string, onThought?: (text: string) => void): Promise<Row[]> {
    const config = { configurable: { thread_id: crypto.randomUUID() }, durability: "sync" as const };
    const stream = await agent.stream({ messages: task }, { ...config, streamMode: "messages" });
    for await (const [{ contentBlocks }] of stream)
      for (const block of contentBlocks) if (block.type === "reasoning") onThought?.(block.reasoning);
    const last = (await agent.graph.getState(config)).values.messages.at(-1);
    if (last.name !== "answer") throw new Error("It ended without an answer.");
    return JSON.parse(last.text);
  }
  return { ask, close: () => checkpointer.db.close() };
}
