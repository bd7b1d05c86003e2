import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { packageVersion } from "../package.js";
import { NAMED_REPLIES, problemSchema } from "./replies.js";
import { HEADERS, type Route } from "./route.js";

type Json = Record<string, unknown>;

/** An OpenAPI 3.1 document, made from the schemas that the routes parse with. */
export function describeApi(routes: readonly [name: string, route: Route][]): Json & { openapi: string } {
  const paths: Record<string, Json> = {};
  for (const [name, route] of routes)
    paths[`/${route.path}`] = {
      ...paths[`/${route.path}`],
      [route.method.toLowerCase()]: operation(name, route),
    };
  const schemas = Object.entries(NAMED_REPLIES).map(([name, schema]) => [name, inline(schema)]);
  return {
    openapi: "3.1.0",
    info: { title: "Sixphase", version: packageVersion, license: { name: "MIT", identifier: "MIT" } },
    servers: [{ url: "/api" }],
    security: [{ key: [] }],
    paths,
    components: {
      securitySchemes: { key: { type: "apiKey", in: "header", name: "x-functions-key" } },
      schemas: Object.fromEntries(schemas),
    },
  };
}

function operation(name: string, route: Route): Json {
  const {
    summary,
    description,
    errors = {},
    path,
    query,
    headers = [],
    body,
    reply,
    alsoAs,
    needs,
    status = 200,
  } = route;
  const { properties = {}, required = [] } = query ? inline(query.schema) : {};
  const text = { type: "string" };
  return {
    operationId: name,
    summary,
    description,
    security: needs === "nothing" ? [] : [{ key: [needs] }],
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
        name,
        in: "path",
        required: true,
        schema: text,
      })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: "query",
        required: required.includes(name),
        schema,
      })),
      // OpenAPI tells of Accept through the media types of the responses.
      ...headers
        .filter((name) => name !== "Accept")
        .map((name) => ({ name, in: "header", description: HEADERS[name], schema: text })),
    ],
    ...(body && { requestBody: { required: true, content: content("application/json", body.schema) } }),
    responses: {
      [status]: {
        description: STATUS_CODES[status],
        content: {
          ...(reply && content("application/json", reply)),
          ...(alsoAs && { [alsoAs]: { schema: text } }),
        },
      },
      ...Object.fromEntries(Object.entries(errors).map(([status, when]) => [status, refusal(when)])),
      default: refusal("What was wrong"),
    },
  };
}

function refusal(description: string): Json {
  return { description, content: content("application/problem+json", problemSchema) };
}

function content(type: string, schema: z.ZodType): Json {
  return { [type]: { schema: referenceTo(schema) ?? inline(schema) } };
}

/** As input, which leaves objects open: a later version may add fields to a reply. */
function inline(root: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(root, {
    io: "input",
    override: ({ zodSchema, jsonSchema }) => {
      const reference = zodSchema !== (root as unknown) && referenceTo(zodSchema);
      if (!reference) return;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      Object.assign(jsonSchema, reference);
    },
  });
  return schema;
}

function referenceTo(schema: unknown): Json | undefined {
  const [name] = Object.entries(NAMED_REPLIES).find(([, named]) => named === schema) ?? [];
  return name ? { $ref: `#/components/schemas/${name}` } : undefined;
}
