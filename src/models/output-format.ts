// The API can hold a reply to a JSON Schema, but only to a plain one. It refuses some others, and for an object
// whose keys are not listed it lets the model write nothing but {}.

import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import type { JSONOutputFormat } from "@anthropic-ai/sdk/resources/messages";
import type { Workflow } from "../config/workflows.js";

type Node = Record<string, unknown>;

const BEYOND_THE_API = ["$ref", "allOf", "not", "prefixItems", "patternProperties"];
/** The API also refuses a schema that is too complex to compile, and these two count most toward that. */
const MOST_OPTIONAL = 24;
const MOST_UNIONS = 16;

/** Undefined if the API could not hold a reply to the schema. It leaves out bounds and patterns in any case. */
export function outputFormatOf(schema: NonNullable<Workflow["output_schema"]>): JSONOutputFormat | undefined {
  const nodes = nodesOf(schema);
  const optional = nodes.flatMap(({ properties, required }) =>
    Object.keys(Object(properties)).filter((key) => ![required].flat().includes(key)),
  );
  const unions = nodes.filter(({ type, anyOf, oneOf }) => Array.isArray(type) || anyOf || oneOf);
  if (!nodes.every(isPlain) || optional.length > MOST_OPTIONAL || unions.length > MOST_UNIONS)
    return undefined;
  const { type, schema: plain } = jsonSchemaOutputFormat(schema);
  return { type, schema: plain };
}

function nodesOf(schema: unknown): Node[] {
  const node: Node = Object(schema);
  const { properties, $defs, items, anyOf, oneOf } = node;
  const parts = [
    Object.values(Object(properties)),
    Object.values(Object($defs)),
    items ?? [],
    anyOf ?? [],
    oneOf ?? [],
  ];
  return [node, ...parts.flat().flatMap(nodesOf)];
}

function isPlain(node: Node): boolean {
  const { type, properties, additionalProperties, items, anyOf, oneOf } = node;
  if (BEYOND_THE_API.some((keyword) => keyword in node) || Array.isArray(items)) return false;
  const literals = "const" in node ? [node.const] : (node.enum as unknown[] | undefined);
  if (literals)
    return literals.length > 0 && literals.every((value) => value === null || typeof value !== "object");
  if (anyOf || oneOf) return type === undefined;
  if (![type].flat().includes("object")) return type !== undefined;
  return properties !== undefined && !additionalProperties;
}
