import { z } from "zod";
import { withMeanings } from "../../config/meanings.js";
import { DamagedError, orDamage } from "../../storage/damage.js";
import { getDocument, toDocument } from "../../storage/format.js";
import type { Storage } from "../../storage/storage.js";

export const failureClassSchema = z.enum([
  "hallucination",
  "reasoning_error",
  "search_error",
  "label_ambiguity",
]);

export const labelClassSchema = withMeanings(z.enum([...failureClassSchema.options, "infrastructure"]), {
  hallucination: "The agent relied on something that does not exist.",
  reasoning_error: "The agent had the facts, and drew the wrong conclusion.",
  search_error: "The agent did not find what it needed.",
  label_ambiguity: "The task or a check was unclear.",
  infrastructure: "The fault was not the agent's, so the run is left out of the rates.",
}).meta({ title: "Failure class", description: "Why a run failed." });

export const labelSchema = z
  .object({
    run_id: z.string().describe("The run that failed."),
    class: labelClassSchema
      .nullable()
      .describe("It is null if the model's reply could not be used. The model is not asked again."),
    source: z
      .enum(["model-labelled", "corrected"])
      .describe("Whether a model gave the label, or a person corrected it."),
    reason: z.string().describe("Why it has that class."),
    events: z.array(z.int()).describe("The `seq` of each event that shows it."),
    model: z.string().optional().describe("The model that gave the label."),
    cost_usd: z.number().nullable().describe("What that call cost."),
    thinking_summary: z.string().optional().describe("The API's summary of the model's thinking."),
  })
  .meta({ title: "Label", description: "The cause that a model or a person has given for a failed run." });
export type Label = z.infer<typeof labelSchema>;

/** A person's correction is stored beside the model's label, and outranks it. */
export async function readLabel(storage: Storage, id: string): Promise<Label | undefined> {
  const read = (source: Label["source"]) =>
    orDamage(getDocument<Label>(storage, keyOf(id, source), labelSchema));
  const label = (await read("corrected")) ?? (await read("model-labelled"));
  if (label instanceof DamagedError)
    throw label.of(`The label of run ${id}`, `Give it another with "sixphase label ${id} CLASS".`);
  return label;
}

export function saveLabel(storage: Storage, label: Label): Promise<void> {
  return storage.put(keyOf(label.run_id, label.source), toDocument(label));
}

function keyOf(id: string, source: Label["source"]): string {
  return `runs/${id}/labels/${source}.json`;
}
