import { STATUS_CODES } from "node:http";
import type { Right } from "../../src/api/caller.js";
import { HEADERS, type Route } from "../../src/api/route.js";
import { ALL_ROUTES } from "../../src/api/routes.js";
import { fieldTable, jsonSchemaOf, type Schema, typeOf } from "./fields.js";
import { type Blocks, code, codes, described, link, page, table } from "./markdown.js";
import { SHARED_TYPES } from "./records.js";

const RIGHTS: Record<Right, string> = {
  view: "Reading every run, batch, evaluation and report. Each of the other rights includes it.",
  run: "Starting, revising, forking, resuming and cancelling anyone's work, sending messages, and labelling failures.",
  approve: "Answering a run's approvals.",
  manage: "Managing keys, pruning, mending and checking the deployment. Only the service's own key has it.",
};

const COMMON_ERRORS = {
  400: "The query, the body or the config is wrong. `detail` names the field or the file.",
  401: "The request has no key, or one that the service does not know.",
  403: "The caller lacks the right, or the repository is not under `SIXPHASE_REPOS`. `sixphase serve` also refuses a foreign `Host` or `Origin`.",
  404: "There is no such route, run, batch or evaluation.",
  405: "The route takes another method.",
  409: "The stored data of the run, batch or evaluation is damaged. Lists go on without it, and say why under `unreadable`.",
  413: "The body is over its limit.",
  500: "The request failed, and can be tried again.",
  503: "The data folder cannot be written to, or a sign-in could not be confirmed.",
  507: "The data folder is full.",
};

export function apiPage(): string {
  const routes = ALL_ROUTES.map(([, route]) => route);
  return page("HTTP API", "`src/api/routes.ts`", [
    "Every route is under `/api`, and takes a key in the `x-functions-key` header unless it needs no right. " +
      "Bodies are JSON. `GET /api/openapi.json` gives the same routes as OpenAPI 3.1.",
    table(
      ["Route", "Right", "Purpose"],
      routes.map((route) => [link(nameOf(route), code(nameOf(route))), rightOf(route), `${route.summary}.`]),
    ),
    "## Rights",
    table(["Right", "Allows"], coded(RIGHTS)),
    "## Headers",
    "Each route says which of these it takes.",
    table(["Header", "Meaning"], coded(HEADERS)),
    "## Errors",
    "An error is a [Problem](records.md#problem). Any route can give these, and each route lists its own besides. " +
      "The Functions host itself answers an unknown route or method with a bare 404, and a key that it refuses with a bare 401.",
    table(["Status", "When"], Object.entries(COMMON_ERRORS)),
    "## Routes",
    routes.map(routeSection),
  ]);
}

function routeSection(route: Route): Blocks {
  const { summary, description, needs, query, headers, body, errors = {} } = route;
  const name = nameOf(route);
  const sent = body && jsonSchemaOf(body.schema);
  return [
    `### ${name}`,
    [`${described(summary, name)}.`, description].filter(Boolean).join(" "),
    (needs === "nothing" ? "It needs no key." : `It needs the right ${code(needs)}.`) +
      (headers ? ` It takes ${link("Headers", codes(headers))}.` : ""),
    query && ["**Query**", fieldTable(name, jsonSchemaOf(query.schema), { kind: "input" })],
    sent && [
      `**Body**, of up to ${sizeOf(body.maxBytes ?? 0)}${sent.description ? `. ${sent.description}` : ""}`,
      fieldTable(name, sent, { kind: "input" }),
    ],
    replyOf(route),
    table(["Error", "When"], Object.entries(errors)),
  ];
}

function replyOf(route: Route): Blocks {
  const { status = 200, reply, alsoAs, createsIn } = route;
  const schema = reply && jsonSchemaOf(reply);
  const forms: Schema[] = schema ? (schema.anyOf ?? [schema]) : [];
  const parts = [
    ...forms.map((form) => (form.title ? typeOf(form) : "JSON")),
    ...(alsoAs ? [code(alsoAs)] : []),
  ];
  const location = createsIn ? `, and a \`Location\` header under \`/api/${createsIn}\`` : "";
  return [
    `**Reply:** ${status} ${STATUS_CODES[status]}, with ${parts.join(" or ")}${location}.`,
    forms.map(
      (form) =>
        !form.title && [
          form.description,
          fieldTable(nameOf(route), form, { kind: "output", wholes: SHARED_TYPES }),
        ],
    ),
  ];
}

function nameOf({ method, path }: Route): string {
  return `${method} /${path}`;
}

function rightOf({ needs }: Route): string {
  return needs === "nothing" ? "None" : code(needs);
}

function coded(meanings: Record<string, string>): string[][] {
  return Object.entries(meanings).map(([name, meaning]) => [code(name), meaning]);
}

function sizeOf(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${Math.round(bytes / 2 ** 20)} MiB`;
}
