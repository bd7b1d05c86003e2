import { z } from "zod";
import { UserError } from "../errors.js";
import type { Guardrails } from "./guardrails.js";
import type { ModelPurpose, Workflow } from "./workflows.js";

const price = z.strictObject({
  input: z.number().nonnegative().describe("The price of input."),
  output: z.number().nonnegative().describe("The price of output, which includes thinking."),
  cache_write: z
    .number()
    .nonnegative()
    .optional()
    .describe("The price of writing to the cache. The default is 1.25 times `input`."),
  cache_write_1h: z
    .number()
    .nonnegative()
    .optional()
    .describe("The price of writing to the cache for an hour. The default is twice `input`."),
  cache_read: z
    .number()
    .nonnegative()
    .optional()
    .describe("The price of reading from the cache. The default is a tenth of `input`."),
  long_prompt: z
    .strictObject({
      above: z.int().positive().describe("It holds for a call with more input tokens than this."),
      times: z.number().min(1).describe("Every price of such a call is multiplied by this."),
    })
    .optional()
    .describe("A higher price for large calls."),
  source: z.string().optional().describe("Where the prices come from."),
  date: z.string().optional().describe("When they were read there."),
});
export type Price = z.infer<typeof price>;

const provider = z.enum(["anthropic", "foundry"]);
export type ProviderName = z.infer<typeof provider>;

export const fallbackCauseSchema = z.enum(["outage", "refusal"]);
export type FallbackCause = z.infer<typeof fallbackCauseSchema>;

const fallback = z.strictObject({
  model: z.string().min(1).optional().describe("The model that stands in. The default is the same model."),
  provider: provider
    .optional()
    .describe("The provider to reach it through. The default is the same provider."),
  for: z
    .array(fallbackCauseSchema)
    .min(1)
    .default(["outage", "refusal"])
    .describe("What it stands in for. `refusal` means a refused action, and not a refused plan."),
  after_seconds: z
    .number()
    .nonnegative()
    .default(30)
    .describe(
      "How long an outage must have lasted, counting a `retry-after` that is still to come. A switch pays for the whole conversation again, which a short outage is not worth.",
    ),
});

const model = z.strictObject({
  context_window: z
    .int()
    .positive()
    .default(200_000)
    .describe(
      "The most tokens that it can hold. It must be at least the `context_budget` of a workflow that thinks or acts with it.",
    ),
  max_output_tokens: z.int().positive().default(32_000).describe("The most tokens of one reply."),
  thinking: z
    .enum(["adaptive", "none"])
    .default("adaptive")
    .describe(
      "Whether it has the API's own thinking. A model that turns that down is treated as `none` for the rest of the run, with a notice.",
    ),
  thinking_off: z
    .enum(["disabled", "between_tools"])
    .optional()
    .describe(
      "The `thinking.type` that turns its thinking off. Leave it out for a model that always thinks, whose least is then adaptive thinking at low effort.",
    ),
  price: price
    .optional()
    .describe(
      "Its prices, in dollars for a million tokens. A model with none needs `max_total_tokens`, and the shared caps count it as the dearest shipped model. Give a free model prices of 0.",
    ),
  deployment: z
    .string()
    .min(1)
    .optional()
    .describe("The name of its deployment on Foundry. The default is its id."),
  fallback: fallback
    .optional()
    .describe(
      "Another model, another provider or both, for when this one does not answer. It comes under the same caps, at its own prices. A run stays with it for five minutes.",
    ),
});

/** With no `provider`, it is reached through the Anthropic API. No config file can name the two that play scripts. */
export interface Model extends Omit<z.infer<typeof model>, "fallback"> {
  id: string;
  provider?: ProviderName | "scripted" | "program";
  fallback?: { model: Model; for: FallbackCause[]; after_seconds: number };
}

export const modelsFileSchema = z.strictObject({
  provider: provider.describe(
    "Whether the models are reached through Anthropic's API or through Microsoft Foundry.",
  ),
  models: z.record(z.string(), model).describe("The models by id."),
});
export type ModelCatalog = z.infer<typeof modelsFileSchema> & { isScripted?: boolean };

/** What a program's scripted model is on the record, whichever model it stands in for. */
const PROGRAM_MODEL: Model = {
  id: "scripted",
  provider: "program",
  context_window: 10_000_000,
  max_output_tokens: 32_000,
  thinking: "none",
  price: { input: 0, output: 0 },
};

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
  const tooSmall = [models.thinking, models.action]
    .flatMap(withFallback)
    .find(({ context_window }) => context_window < workflow.context_budget);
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

export function withFallback(first: Model): Model[] {
  return first.fallback ? [first, first.fallback.model] : [first];
}

/** Every provider that a call could go to. */
export function providersOf({ provider, models, isScripted }: ModelCatalog): ProviderName[] {
  if (isScripted) return [];
  return [
    ...new Set([provider, ...Object.values(models).flatMap(({ fallback }) => fallback?.provider ?? [])]),
  ];
}

function findModel(id: string, where: string, workflow: Workflow, catalog: ModelCatalog): Model {
  if (catalog.isScripted) return PROGRAM_MODEL;
  const first = findCappedModel(id, where, workflow, catalog);
  const { fallback } = catalog.models[id] ?? {};
  if (!fallback) return first;
  const { model: otherId = id, provider = catalog.provider, ...when } = fallback;
  const place = `models.yaml: models.${id}.fallback`;
  if (otherId === id && provider === catalog.provider)
    throw new UserError(`${place}: name another "model", another "provider", or both.`);
  const other = findCappedModel(otherId, place, workflow, { ...catalog, provider });
  return { ...first, fallback: { ...when, model: other } };
}

/** Refuses a model that would leave the workflow's spending uncapped. */
function findCappedModel(id: string, where: string, workflow: Workflow, catalog: ModelCatalog): Model {
  const { fallback: _, ...listed } = catalog.models[id] ?? model.parse({});
  const found = { id, provider: catalog.provider, ...listed };
  if (found.price || workflow.max_total_tokens !== undefined) return found;
  throw new UserError(
    `${where}: "${id}" has no price, so the dollar cap cannot hold. ` +
      "Give it a price in models.yaml, or set max_total_tokens for the workflow.",
  );
}

/** For a call outside any run, where no token cap could stand in for a price. */
export function findPricedModel(
  id: string,
  where: string,
  { provider, models, isScripted }: ModelCatalog,
): Model {
  if (isScripted) return PROGRAM_MODEL;
  const found = models[id];
  if (found?.price) return { id, provider, ...found, fallback: undefined };
  throw new UserError(`${where}: "${id}" has no price, so no cap can hold. Give it one in models.yaml.`);
}
