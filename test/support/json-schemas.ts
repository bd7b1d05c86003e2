import { z } from "zod";
import { guardrailsFileSchema } from "../../src/config/guardrails.js";
import { mcpFileSchema } from "../../src/config/mcp.js";
import { modelsFileSchema } from "../../src/config/models.js";
import { repositoryFileSchema } from "../../src/config/repository.js";
import { serviceFileSchema } from "../../src/config/service.js";
import { workflowsFileSchema } from "../../src/config/workflows.js";
import { JOB_ADDITIONS } from "../../src/jobs/config.js";
import { suiteFileSchema } from "../../src/jobs/evaluations/suite.js";

export const FILES = {
  sixphase: repositoryFileSchema,
  workflows: workflowsFileSchema({ ...JOB_ADDITIONS, tools: [] }, JOB_ADDITIONS.workflow),
  models: modelsFileSchema,
  guardrails: guardrailsFileSchema,
  service: serviceFileSchema.extend(JOB_ADDITIONS.service),
  mcp: mcpFileSchema,
  suite: suiteFileSchema,
} satisfies Record<string, z.ZodType>;

/** For editors: a JSON Schema for each YAML file, by the file's name. */
export function jsonSchemas(): [string, unknown][] {
  return Object.entries(FILES).map(([name, schema]) => [
    name,
    asWritten(
      z.toJSONSchema(schema.meta({ title: `${name}.yaml` }), { target: "draft-7", io: "input" }),
      false,
    ),
  ]);
}

/**
 * A file is merged over the shipped one, so outside lists no key is required. A schema whose
 * `preprocess` accepts a shorthand names it with `.meta({ or })`.
 */
function asWritten(node: unknown, isInList: boolean): unknown {
  if (Array.isArray(node)) return node.map((item) => asWritten(item, isInList));
  if (typeof node !== "object" || node === null) return node;
  const { or, ...rest } = node as Record<string, unknown>;
  const kept = Object.entries(rest)
    .filter(([key, value]) => isInList || key !== "required" || !Array.isArray(value))
    .map(([key, value]) => [key, asWritten(value, isInList || key === "items")]);
  return or ? { anyOf: [or, Object.fromEntries(kept)] } : Object.fromEntries(kept);
}
