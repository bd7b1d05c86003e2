import { z } from "zod";
import { UserError } from "../errors.js";
import type { Guardrails } from "./guardrails.js";
import type { ModelPurpose, Workflow } from "./workflows.js";

const price = z.strictObject({
  input: z.number().nonnegative(),
  output: z.number().nonnegative(),
  cache_write: z.number().nonnegative().optional(),
  cache_write_1h: z.number().nonnegative().optional(),
  cache_read: z.number().nonnegative().optional(),
  /** A call with more input tokens than `above` costs this many `times` as much. */
  long_prompt: z.strictObject({ above: z.int().positive(), times: z.number().min(1) }).optional(),
  source: z.string().optional(),
  date: z.string().optional(),
});
export type Price = z.infer<typeof price>;

const provider = z.enum(["anthropic", "foundry"]);
export type ProviderName = z.infer<typeof provider>;

export const fallbackCauseSchema = z.enum(["outage", "refusal"]);
export type FallbackCause = z.infer<typeof fallbackCauseSchema>;

const fallback = z.strictObject({
  /** Default: the same model. */
  model: z.string().min(1).optional(),
  /** Default: the same provider. */
  provider: provider.optional(),
  for: z.array(fallbackCauseSchema).min(1).default(["outage", "refusal"]),
  /** How long an outage must have lasted. A switch pays for the whole conversation again, which a blip is not worth. */
  after_seconds: z.number().nonnegative().default(30),
});

const model = z.strictObject({
  context_window: z.int().positive().default(200_000),
  max_output_tokens: z.int().positive().default(32_000),
  thinking: z.enum(["adaptive", "none"]).default("adaptive"),
  /** The `thinking.type` that turns it off. Without one, the least is adaptive thinking at low effort. */
  thinking_off: z.enum(["disabled", "between_tools"]).optional(),
  price: price.optional(),
  /** The name of its deployment on Foundry. Default: its id. */
  deployment: z.string().min(1).optional(),
  fallback: fallback.optional(),
});

/** With no `provider`, it is reached through the Anthropic API. No config file can name the two that play scripts. */
export interface Model extends Omit<z.infer<typeof model>, "fallback"> {
  id: string;
  provider?: ProviderName | "scripted" | "program";
  fallback?: { model: Model; for: FallbackCause[]; after_seconds: number };
}

export const modelsFileSchema = z.strictObject({ provider, models: z.record(z.string(), model) });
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
