// The retrieval example as a LangGraph graph, which plans and then acts in each step, as Sixphase does.

import { isDeepStrictEqual } from "node:util";
import { ChatAnthropic } from "@langchain/anthropic";
import { END, MessagesValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { HumanMessage, SystemMessage, ToolMessage, type ToolRuntime, tool } from "langchain";
import { z } from "zod";
import type { Catalog, Row } from "../../../examples/retrieval/catalog.js";

const prompt = `You find products for the customers of a British hardware shop.
If a search finds nothing, try fewer words or other words. Answer with the rows that fit, exactly as they came.`;

const Answer = z.object({
  products: z.array(z.object({ sku: z.string(), name: z.string(), cents: z.int() })),
});
const State = new StateSchema({ messages: MessagesValue, steps: z.int().default(0) });
type State = typeof State.State;

/** An error goes back to the model, as does input that misses the schema. */
const answer = tool(
  ({ products }, { state }: ToolRuntime<State>) => {
    const searches = state.messages
      .filter(ToolMessage.isInstance)
      .filter(({ name, status }) => name === "search" && status !== "error");
    const rows: Row[] = searches.flatMap(({ text }) => JSON.parse(text));
    const invented = products.find((product) => !rows.some((row) => isDeepStrictEqual(row, product)));
    if (invented) throw new Error(`No search returned ${JSON.stringify(invented)}.`);
    if (products.length === 0 && searches.length < 2) throw new Error("Try other words before you give up.");
    return ["Accepted.", products];
  },
  {
    name: "answer",
    description: "Gives the answer.",
    schema: Answer,
    responseFormat: "content_and_artifact",
  },
);
const accepted = ({ messages }: State) => messages.findLast(ToolMessage.isInstance)?.artifact;

export function openAgent(catalog: Catalog, home: string) {
  const search = tool(({ words }) => JSON.stringify(catalog.search(words)), {
    name: "search",
    description: "Gives up to five products that have all of the words.",
    schema: z.object({ words: z.string() }),
  });
  const model = new ChatAnthropic("claude-sonnet-5-5").bindTools([search, answer]);
  async function call({ messages }: State, cue: string, tool_choice: string) {
    const told = new HumanMessage(cue);
    return [told, await model.invoke([new SystemMessage(prompt), ...messages, told], { tool_choice })];
  }
  const checkpointer = SqliteSaver.fromConnString(`${home}/checkpoints.db`);
  checkpointer.db.pragma("synchronous = FULL");
  const graph = new StateGraph(State)
    .addNode("think", async (state) => ({ messages: await call(state, "Plan the next step.", "none") }))
    .addNode("act", async (state) => ({
      messages: await call(state, "Act.", "auto"),
      steps: state.steps + 1,
    }))
    .addNode("tools", new ToolNode([search, answer]))
    .addEdge(START, "think")
    .addEdge("think", "act")
    .addEdge("act", "tools")
    .addConditionalEdges("tools", (state) => (accepted(state) || state.steps >= 5 ? END : "think"))
    .compile({ checkpointer });

  async function ask(task: string, onThought?: (text: string) => void): Promise<Row[]> {
    const config = { configurable: { thread_id: crypto.randomUUID() }, durability: "sync" as const };
    const stream = await graph.stream({ messages: task }, { ...config, streamMode: "messages" });
    for await (const [{ type, text }, { langgraph_node }] of stream)
      if (langgraph_node === "think" && type === "ai" && text) onThought?.(text);
    const products = accepted((await graph.getState(config)).values);
    if (!products) throw new Error("No answer was accepted in five steps.");
    return products;
  }
  return { ask, close: () => checkpointer.db.close() };
}
