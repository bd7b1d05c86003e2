import type { z } from "zod";

/** The keyword under which OpenAPI viewers look for them. */
export const MEANINGS = "x-enumDescriptions";

/** Says what each of an enum's values means. The compiler asks for every one. */
export function withMeanings<Schema extends z.ZodEnum>(
  schema: Schema,
  meanings: Record<z.infer<Schema>, string>,
): Schema {
  return schema.meta({ [MEANINGS]: meanings });
}
