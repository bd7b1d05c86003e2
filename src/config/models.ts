import { z } from "zod";
import { UserError } from "../errors.js";
import type { Guardrails } from "./guardrails.js";
import type { ModelPurpose, Workflow } from "./workflows.js";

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
  /** The name of its deployment on Foundry. Default: its id. */
  deployment: z.string().min(1).optional(),
});
const provider = z.enum(["anthropic", "foundry"]);
export type ProviderName = z.infer<typeof provider>;

/** With no `provider`, it is reached through the Anthropic API. */
export type Model = z.infer<typeof model> & { id: string; provider?: ProviderName };

export const modelsFileSchema = z.strictObject({ provider, models: z.record(z.string(), model) });
export type ModelCatalog = z.infer<typeof modelsFileSchema>;

/** Looks up a workflow's models, and refuses a choice that cannot hold its context budget. */
export function resolveModels(workflow: Workflow, catalog: ModelCatalog): Record<ModelPurpose, Model> {
  const where = `workflows.yaml: workflows.${workflow.name}`;
  const resolve = (role: ModelPurpose): Model =>
    findModel(workflow.models[role], `${where}.models.${role}`, workflow, catalog);
  const models = {
    thinking: resolve("thinking"),
    critique: resolve("critique"),
    action: resolve("action"),
    compaction: resolve("compaction"),
  };
  const tooSmall = [models.thinking, models.action].find(
    ({ context_window }) => context_window < workflow.context_budget,
  );
  if (!tooSmall) return models;
  throw new UserError(
    `${where}.context_budget: ${workflow.context_budget} is more than the ${tooSmall.context_window} ` +
      `tokens that "${tooSmall.id}" can hold. Lower it, or correct context_window in models.yaml.`,
  );
}

export function resolveClassifier(
  { input }: Guardrails,
  workflow: Workflow,
  catalog: ModelCatalog,
): Model | undefined {
  return input.model ? findModel(input.model, "guardrails.yaml: input.model", workflow, catalog) : undefined;
}

/** Refuses a model that would leave the workflow's spending uncapped. */
function findModel(id: string, where: string, workflow: Workflow, catalog: ModelCatalog): Model {
  const found = { id, provider: catalog.provider, ...(catalog.models[id] ?? model.parse({})) };
  if (found.price || workflow.max_total_tokens !== undefined) return found;
  throw new UserError(
    `${where}: "${id}" has no price, so the dollar cap cannot hold. ` +
      "Give it a price in models.yaml, or set max_total_tokens for the workflow.",
  );
}

/** For a call outside any run, where no token cap could stand in for a price. */
export function findPricedModel(id: string, where: string, { provider, models }: ModelCatalog): Model {
  const found = models[id];
  if (found?.price) return { id, provider, ...found };
  throw new UserError(`${where}: "${id}" has no price, so no cap can hold. Give it one in models.yaml.`);
}
