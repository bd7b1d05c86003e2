import { z } from "zod";
import { UserError } from "../errors.js";
import type { ModelRole, Workflow } from "./workflows.js";

const price = z.strictObject({
  input: z.number().nonnegative(),
  output: z.number().nonnegative(),
  cache_write: z.number().nonnegative().optional(),
  cache_read: z.number().nonnegative().optional(),
  source: z.string().optional(),
  date: z.string().optional(),
});
export type Price = z.infer<typeof price>;

const model = z.strictObject({
  context_window: z.int().positive().default(200_000),
  max_output_tokens: z.int().positive().default(32_000),
  thinking: z.enum(["adaptive", "none"]).default("adaptive"),
  price: price.optional(),
});
export type Model = z.infer<typeof model> & { id: string };

export const modelsFileSchema = z.strictObject({ models: z.record(z.string(), model) });
export type ModelCatalog = z.infer<typeof modelsFileSchema>["models"];

/** Looks up a workflow's models, and refuses a choice that would leave its spending uncapped. */
export function resolveModels(workflow: Workflow, catalog: ModelCatalog): Record<ModelRole, Model> {
  const resolve = (role: ModelRole): Model => {
    const id = workflow.models[role];
    const found = { id, ...(catalog[id] ?? model.parse({})) };
    const where = `workflows.yaml: workflows.${workflow.name}`;
    if (!found.price && workflow.max_total_tokens === undefined) {
      throw new UserError(
        `${where}.models.${role}: "${id}" has no price, so the dollar cap cannot hold. ` +
          "Give it a price in models.yaml, or set max_total_tokens for the workflow.",
      );
    }
    if ((role === "thinking" || role === "action") && workflow.context_budget > found.context_window) {
      throw new UserError(
        `${where}.context_budget: ${workflow.context_budget} is more than the ${found.context_window} ` +
          `tokens that "${id}" can hold. Lower it, or correct context_window in models.yaml.`,
      );
    }
    return found;
  };
  return {
    thinking: resolve("thinking"),
    critique: resolve("critique"),
    action: resolve("action"),
    compaction: resolve("compaction"),
  };
}
