import { z } from "zod";
import type { McpTool } from "../../runs/events.js";

/** A tool's JSON Schema as the schema layer checks it. Throws if the schema cannot be compiled. */
export async function compileInput(
  schema: McpTool["input_schema"],
): Promise<z.ZodType<Record<string, unknown>>> {
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/client/validators/ajv");
  const validate = new AjvJsonSchemaValidator().getValidator(schema);
  return z.record(z.string(), z.unknown()).superRefine((input, context) => {
    const { valid, errorMessage } = validate(input);
    if (!valid) context.addIssue({ code: "custom", message: errorMessage });
  });
}
