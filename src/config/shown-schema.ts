import { z } from "zod";

/** The JSON Schema of what a model has to write. */
export function shownSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...shown } = z.toJSONSchema(schema, {
    io: "input",
    // A program's own copy of an early zod 4 keeps descriptions where ours does not look.
    override: ({ zodSchema, jsonSchema }) => {
      const { description } = Object(zodSchema);
      if (description) jsonSchema.description ??= description;
    },
  });
  return shown;
}
