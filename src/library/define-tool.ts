import { z } from "zod";
import { check, describeProblem } from "../config/problems.js";
import { shownSchemaOf } from "../config/shown-schema.js";
import { toolNameSchema } from "../config/workflows.js";
import { messageOf, UserError } from "../errors.js";
import type { ProgramTool } from "../tools/program-tool.js";

export const functionSchema = z.custom((value) => typeof value === "function", "must be a function.");

const definitionSchema = z.strictObject({
  name: toolNameSchema,
  description: z.string().regex(/\S/, "cannot be empty."),
  input: z.custom(isZodObject, "must be a z.object(…) of zod 4."),
  read_only: z.boolean().optional(),
  idempotent: z.boolean().optional(),
  timeout_seconds: z.number().positive().max(86_400).optional(),
  run: functionSchema,
});

/** A tool for `createSixphase`. Its zod schema gives the type of `run`'s input, the validation and what the model is shown. */
export function defineTool<const Name extends string, Input extends z.ZodObject>(
  tool: ProgramTool<Name, Input>,
): ProgramTool<Name, Input> {
  const where = `The tool ${JSON.stringify(tool?.name)}`;
  const checked = check(definitionSchema, tool);
  if (!checked.ok) throw new UserError(`${where}: ${describeProblem(checked.problem)}`);
  jsonSchemaOf(tool.input, `${where}: input`);
  return tool;
}

/** The program may have a copy of zod of its own. */
export function isZodObject(value: unknown): value is z.ZodObject {
  return Object(value)._zod?.def?.type === "object";
}

/** What the model is shown. It writes JSON and the record keeps JSON, so the schema must both take and give that. */
export function jsonSchemaOf(schema: z.ZodObject, where: string): Record<string, unknown> {
  try {
    z.toJSONSchema(schema, { io: "output" });
    return shownSchemaOf(schema);
  } catch (error) {
    throw new UserError(
      `${where}: it must take and give plain JSON, so convert values after it. ${messageOf(error)}.`,
    );
  }
}
