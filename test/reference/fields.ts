// A JSON Schema as a table of fields. A schema with a `title` is a shared type: tables link to it, and records.md describes it.

import { z } from "zod";
import { MEANINGS } from "../../src/config/meanings.js";
import { type Blocks, code, codes, described, link, oneOf, table } from "./markdown.js";

export type Schema = z.core.JSONSchema.JSONSchema;

export interface Field {
  /** Such as `a.b`, `a[].b` in a list, and `a.NAME.b` in a map. */
  path: string;
  schema: Schema;
  isRequired: boolean;
}

export interface TableOptions {
  /** What is read says which fields are required, and what is written says which may be absent. */
  kind: "input" | "output" | "config";
  /** The values that the shipped file has. */
  shipped?: unknown;
  /** Whether to leave out the fields inside one. */
  isClosed?(field: Field): boolean;
  /** Shared types, of which an object may be a part. */
  wholes?: readonly Schema[];
}

const PLAIN_TYPE = /^(string|integer|number|boolean|object|list)\b/;

export function jsonSchemaOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { io: "input" });
}

/** The shared types in these schemas, each as it was first described. */
export function sharedTypesIn(schemas: readonly z.ZodType[]): Schema[] {
  const found = new Map<string, Schema>();
  for (const schema of schemas)
    z.toJSONSchema(schema, {
      io: "input",
      override: ({ zodSchema, jsonSchema }) => {
        const { parent } = zodSchema._zod;
        const { title } = z.globalRegistry.get(zodSchema) ?? {};
        if (title && !(parent && z.globalRegistry.get(parent)?.title)) found.set(title, jsonSchema as Schema);
      },
    });
  return [...found.values()];
}

export function fieldTable(where: string, schema: Schema, options: TableOptions): Blocks {
  const { kind, shipped, wholes = [] } = options;
  const fields = fieldsOf(schema, "", options);
  const rows = fields.map((field) => {
    const { path, schema, isRequired } = field;
    const meaning = described(schema.description, `${where}: ${path}`);
    const type = typeOf(schema, wholes);
    if (kind === "output") return [code(path), isRequired ? type : `${type}, optional`, "", meaning];
    const value = path.split(".").reduce((parent, key) => Object(parent)[key], shipped) ?? schema.default;
    const otherwise = isRequired && value === undefined ? "Required" : "";
    return [code(path), type, shown(value) ?? otherwise, meaning];
  });
  return [
    table([kind === "config" ? "Key" : "Field", "Type", "Default", "Meaning"], rows),
    fields.map(({ path, schema }) => !schema.title && valueTable(code(path), schema)),
  ];
}

export function valueTable(head: string, schema: Schema): string {
  const meanings = Object.entries((schema[MEANINGS] ?? {}) as Record<string, string>);
  return table(
    [head, "Meaning"],
    meanings.map(([value, meaning]) => [code(value), meaning]),
  );
}

function fieldsOf(
  { properties = {}, required = [] }: Schema,
  prefix: string,
  options: TableOptions,
): Field[] {
  return Object.entries(properties as Record<string, Schema>).flatMap(([name, schema]) => {
    const field = { path: prefix + name, schema, isRequired: required.includes(name) };
    return [field, ...(options.isClosed?.(field) ? [] : inside(schema, field.path, options))];
  });
}

function inside(schema: Schema, path: string, options: TableOptions): Field[] {
  if (schema.title || partOf(schema, options.wholes)) return [];
  const [item, value] = [itemOf(schema), valueOfMap(schema)];
  return [
    ...fieldsOf(schema, `${path}.`, options),
    ...(schema.anyOf ?? []).flatMap((member) => inside(member, path, options)),
    ...(item ? inside(item, `${path}[]`, options) : []),
    ...(value ? inside(value, `${path}.NAME`, options) : []),
  ];
}

function itemOf({ items, prefixItems }: Schema): Schema | undefined {
  const item = prefixItems?.[0] ?? items;
  return typeof item === "object" && !Array.isArray(item) ? item : undefined;
}

function valueOfMap({ additionalProperties: value, properties }: Schema): Schema | undefined {
  return !properties && typeof value === "object" && Object.keys(value).length > 0 ? value : undefined;
}

/** For what `pick` and `omit` make of a shared type. */
function partOf({ properties = {} }: Schema, wholes: readonly Schema[] = []): string | undefined {
  const names = Object.keys(properties);
  const whole = wholes.find((candidate) =>
    names.every((name) => JSON.stringify(candidate.properties?.[name]) === JSON.stringify(properties[name])),
  );
  if (!whole || names.length < 2) return undefined;
  const others = Object.keys(whole.properties ?? {}).filter((name) => !names.includes(name));
  return `${typeOf(whole)} (${others.length < names.length ? `without ${codes(others)}` : `only ${codes(names)}`})`;
}

export function typeOf(schema: Schema, wholes: readonly Schema[] = []): string {
  return oneOf([...new Set(alternativesOf(schema, wholes))]);
}

function alternativesOf(schema: Schema, wholes: readonly Schema[]): string[] {
  const { title, anyOf, or, ...rest } = schema;
  const each = (members: Schema[]): string[] => members.flatMap((member) => alternativesOf(member, wholes));
  if (title) return [link(title, title, "records.md")];
  if (or) return each([{ ...schema, or: undefined }, or as Schema]);
  if (anyOf) return each(anyOf);
  if (schema.enum) return schema.enum.map(code);
  if ("const" in schema) return [code(schema.const)];
  if (Array.isArray(schema.type)) return each(schema.type.map((type) => ({ ...rest, type })));

  const inner = itemOf(schema) ?? valueOfMap(schema);
  const kind = schema.type === "array" ? "list" : inner ? "map" : (schema.type ?? "any JSON");
  const bounds = boundsOf(schema);
  const own = partOf(schema, wholes) ?? (schema.format === "uri" ? "URL" : kind);
  const members = (inner ? alternativesOf(inner, wholes) : []).map((name) => name.replace(PLAIN_TYPE, "$&s"));
  const of = members.length > 1 ? `(${oneOf(members)})` : members[0];
  return [[own, bounds && `(${bounds})`, of && `of ${of}`].filter(Boolean).join(" ")];
}

function boundsOf(schema: Schema): string | undefined {
  const { minimum, exclusiveMinimum, maximum, maxLength, maxItems, prefixItems } = schema;
  if (prefixItems) return `exactly ${prefixItems.length}`;
  // zod bounds every integer by what a double can hold.
  const stated = (bound: unknown): string | undefined =>
    typeof bound === "number" && Math.abs(bound) < Number.MAX_SAFE_INTEGER
      ? bound.toLocaleString("en")
      : undefined;
  const [least, above, most] = [minimum, exclusiveMinimum, maximum ?? maxItems].map(stated);
  if (maxLength) return `up to ${stated(maxLength)} characters`;
  if (least) return most ? `${least} to ${most}` : `${least} or more`;
  return [above && `above ${above}`, most && `up to ${most}`].filter(Boolean).join(", ");
}

/** An object's defaults are in the rows of its own keys. */
function shown(value: unknown): string | undefined {
  if (Array.isArray(value)) return code(`[${value.join(", ")}]`);
  return value === undefined || typeof value === "object" ? undefined : code(value);
}
