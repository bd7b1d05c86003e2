import { problemSchema } from "../../src/api/replies.js";
import { ALL_ROUTES } from "../../src/api/routes.js";
import { readEventTypes } from "./event-types.js";
import { fieldTable, type Schema, sharedTypesIn, typeOf, valueTable } from "./fields.js";
import { type Blocks, code, described, link, page } from "./markdown.js";

/** These come first, and any other shared type after them. */
const ORDER = ["Run", "Stop reason", "Proof", "Batch", "Feature", "Attempt", "Evaluation", "Trial"];

export const SHARED_TYPES: Schema[] = sharedTypesIn([
  ...ALL_ROUTES.flatMap(([, { reply }]) => reply ?? []),
  problemSchema,
]);

export function recordsPage(): string {
  const rank = ({ title = "" }: Schema): number =>
    ORDER.includes(title) ? ORDER.indexOf(title) : ORDER.length;
  const types = SHARED_TYPES.filter(({ title }) => title !== "Event").sort(
    (a, b) => rank(a) - rank(b) || String(a.title).localeCompare(String(b.title), "en"),
  );
  return page("Records and events", "the schemas of the API's replies and `src/runs/events.ts`", [
    "These are the values that the [HTTP API](api.md) returns, and that the [CLI](cli.md) prints with `--json`. " +
      "Times are in ISO 8601, and costs are in US dollars. A later version may add fields.",
    [...types.map(({ title = "" }) => link(title)), link("Event")].join(" · "),
    types.map(typeSection),
    eventSection(),
  ]).replaceAll("(records.md#", "(#");
}

function typeSection(schema: Schema): Blocks {
  const { title = "", ...untitled } = schema;
  return [
    `## ${title}`,
    described(schema.description, title),
    schema.enum && (valueTable("Value", schema) || `It is one of ${typeOf(untitled)}.`),
    fieldTable(title, schema, { kind: "output", wholes: SHARED_TYPES }),
  ];
}

function eventSection(): Blocks {
  const { common, events } = readEventTypes();
  const named = events
    .map(({ properties: { type, ...properties } = {}, required }) => ({
      name: String((type as Schema).const),
      description: (type as Schema).description,
      schema: { properties, required },
    }))
    .sort((a, b) => a.name.localeCompare(b.name, "en"));
  return [
    "## Event",
    "A run's events say all that happened in it. Each has a `type`, the fields that are listed for that type, and these.",
    fieldTable("Event", common, { kind: "output" }),
    named.map(({ name }) => link(`${name} event`, code(name))).join(" · "),
    named.map(({ name, description, schema }) => [
      `### ${code(name)} event`,
      described(description, `The event ${name}`),
      fieldTable(`The event ${name}`, schema, { kind: "output" }),
    ]),
  ];
}
