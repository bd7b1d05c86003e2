// @module-tag slow

import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startApplicationInsights } from "../stand-in/collectors.js";
import { failing, json, use } from "../stand-in/replies.js";
import { PROJECT, until } from "../support/process.js";
import { useService } from "../support/service.js";

const require = createRequire(import.meta.url);
require("@kusto/language-service-next/bridge.js");
require("@kusto/language-service-next/Kusto.Language.Bridge.js");
const { KustoCode, GlobalState, Symbols } = globalThis.Kusto.Language;

const insights = await startApplicationInsights();
const service = useService({}, insights.env);

const PORTAL = join(PROJECT, "infra/portal");
const FILES = readdirSync(PORTAL, { recursive: true }).filter((name) => name.endsWith(".kql"));
const COLUMNS = {
  dependencies: "(timestamp: datetime, name: string, duration: real, customDimensions: dynamic)",
  traces: "(timestamp: datetime, message: string, customDimensions: dynamic)",
};

function analyse(query) {
  const tables = Object.entries(COLUMNS).map(([name, columns]) =>
    Symbols.TableSymbol.From(columns).WithName(name),
  );
  const code = KustoCode.ParseAndAnalyze(
    query,
    GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor("app", tables)),
  );
  const list = (items) => globalThis.Bridge.toArray(items);
  return {
    errors: list(code.GetDiagnostics()).map(({ Message }) => Message),
    columns: list(code.ResultType?.Columns ?? []).map(({ Name }) => Name),
  };
}

/** The fields and values that a query relies on, and that no row of the kind it selects has. */
function unsent(query) {
  const [, table, kind] = query.match(
    /^(dependencies|traces)\n(?:\| where customDimensions\["sixphase.span"\] == "(\w+)"\n)?/m,
  );
  const rows = insights
    .tables()
    [table].map(({ properties }) => properties)
    .filter((row) => !kind || row["sixphase.span"] === kind);
  return [...query.matchAll(/customDimensions\["([\w.]+)"\](?: == "(\w+)")?/g)]
    .filter(([, field, value]) => !rows.some((row) => (value ? row[field] === value : field in row)))
    .map(([use]) => use);
}

beforeAll(async () => {
  await service.request("POST", "feature-retries", { not: "a retry" });
  const replies = {
    thinking: [failing(529, "overloaded_error")],
    critique: json({ verdict: "revise", gaps: ["Ask first."] }),
    action: [
      use("read_file", { path: "../outside" }),
      use("ask_user", { question: "Which?" }),
      failing(403, "permission_error"),
    ],
  };
  const run = await service.start(replies, { thinking_level: "high" });
  await run.post(`approvals/${(await run.seen("approval")).id}`, { decision: "deny" });
  const hasArrived = (name) => insights.tables().dependencies.some((row) => row.name === name);
  await until(() => hasArrived("poison") && hasArrived("invoke_agent coder"));
});

test.for(FILES)("%s is valid Kusto, over fields that the exporter sends", (file) => {
  const query = readFileSync(join(PORTAL, file), "utf8");
  const { errors, columns } = analyse(query);
  expect(errors).toEqual([]);
  expect(unsent(query)).toEqual([]);
  if (file.startsWith("alerts")) expect(columns).toEqual(["value"]);
  expect(readFileSync(join(PROJECT, "infra/modules/portal.bicep"), "utf8")).toContain(`'../portal/${file}'`);
});

test("the checks catch an unknown column and a field that is never sent", () => {
  expect(analyse("dependencies | project cost").errors).toHaveLength(1);
  expect(unsent('dependencies\n| project customDimensions["sixphase.cost"]')).toHaveLength(1);
});
