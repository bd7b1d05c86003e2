import { isDeepStrictEqual } from "node:util";
import { createSixphase, defineTool, type ScriptedModel, type Validate } from "sixphase";
import { z } from "zod";
import type { Catalog, Row } from "./catalog.js";

const prompt = `You find products for the customers of a British hardware shop.
If a search finds nothing, try fewer words or other words. Answer with the rows that fit, exactly as they came.`;

const Answer = z.object({
  products: z.array(z.object({ sku: z.string(), name: z.string(), cents: z.int() })),
});

/** A reason sends the answer back to the model. */
const validate: Validate<z.infer<typeof Answer>> = ({ products }, { calls }) => {
  const searches = calls.filter(({ tool, is_error }) => tool === "search" && !is_error);
  // An empty list reaches the model as a sentence.
  const rows: Row[] = searches.flatMap(({ output }) => (output.startsWith("[") ? JSON.parse(output) : []));
  const invented = products.find((product) => !rows.some((row) => isDeepStrictEqual(row, product)));
  if (invented) return `No search returned ${JSON.stringify(invented)}.`;
  return products.length > 0 || searches.length > 1 || "Try other words before you give up.";
};

export async function openAgent(catalog: Catalog, home: string, model?: ScriptedModel) {
  const search = defineTool({
    name: "search",
    description: "Gives up to five products that have all of the words.",
    input: z.object({ words: z.string() }),
    read_only: true,
    run: ({ words }) => catalog.search(words),
  });
  const app = await createSixphase({
    home,
    model,
    tools: [search],
    workflows: {
      find: {
        kind: "retrieval", // which has five steps
        prompt,
        tools: ["search"],
        permissions: { ask_user: false, fs_read: false },
        output_schema: Answer,
        validate,
      },
    },
  });

  async function ask(task: string, onThought?: (text: string) => void): Promise<Row[]> {
    const run = await app.run({ workflow: "find", task }, { onThought });
    if (run.status !== "completed") throw new Error(`${run.stop_reason}: ${run.error}`);
    return run.output.products;
  }
  return { ask, close: () => app.close() };
}
