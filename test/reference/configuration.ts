import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { SHIPPED_CONFIG } from "../../src/config/load.js";
import { frontMatterSchema } from "../../src/config/skills.js";
import type { Workflow } from "../../src/config/workflows.js";
import type { JobConfig } from "../../src/jobs/config.js";
import { FILES } from "../support/json-schemas.js";
import { featureListSection } from "./feature-list.js";
import { type Field, fieldTable, jsonSchemaOf, type Schema } from "./fields.js";
import { type Blocks, code, codes, described, link, page, table } from "./markdown.js";

const OTHER_SECTIONS = ["sixphase.yaml", "SKILL.md", "An evaluation suite", "feature_list.json"];

export function configurationPage({ workflows, models, guardrails }: JobConfig): string {
  const files = ["workflows", "service", "models", "guardrails", "mcp"].map((name) => `${name}.yaml`);
  const rules = (["input", "output"] as const).flatMap((side) =>
    Object.entries(guardrails[side].rules).map(([name, { reason = "" }]) => [
      code(`${side}.rules.${name}`),
      reason,
    ]),
  );
  const globs = (["protected_files", "unprotected_files"] as const).flatMap((key) =>
    Object.entries(guardrails[key]).map(([name, list]) => [code(`${key}.${name}`), codes(list)]),
  );
  return page("Configuration", "the schemas in `src/config/` and the files in `config/`", [
    [...files, ...OTHER_SECTIONS].map((heading) => link(heading)).join(" · "),
    "The first five files are the operator's. Those in the folder `SIXPHASE_CONFIG` are merged over [the shipped ones](../../config), " +
      "key by key, and a list replaces a list. An unknown key is an error that names its file and line. " +
      "A run pins its config when it starts, so an edit affects only new runs.",
    "In a key, `NAME` stands for a name of your choice, and `[]` for each entry of a list. " +
      "For completion in an editor, start a file with a line that names [its schema](../../schemas):",
    "```yaml\n# yaml-language-server: $schema=node_modules/sixphase/schemas/workflows.json\n```",
    workflowsSection([...workflows.values()]),
    operatorFile("service"),
    operatorFile("models"),
    "### Shipped models",
    "Sixphase never guesses a price, so add a newer model yourself. Prices are in dollars for a million tokens.",
    table(
      ["Model", "Context window", "Input", "Output", "Price read on"],
      Object.entries(models.models).map(([id, { context_window, price }]) => [
        code(id),
        context_window.toLocaleString("en"),
        ...[price?.input, price?.output, price?.date].map((value) => String(value ?? "")),
      ]),
    ),
    operatorFile("guardrails"),
    "### Shipped guardrails",
    table(["Rule", "Why it blocks a text"], rules),
    table(["Group", "Globs"], globs),
    operatorFile("mcp"),
    "## sixphase.yaml",
    "This optional file is at the top of a repository, and `sixphase init` writes one. It is read from the commit that a run starts at.",
    fieldTable("sixphase.yaml", jsonSchemaOf(FILES.sixphase), { kind: "config" }),
    "## SKILL.md",
    "These are the keys of a skill's front matter. Any other key is ignored, `allowed-tools` included.",
    fieldTable("SKILL.md", jsonSchemaOf(frontMatterSchema), { kind: "config" }),
    "## An evaluation suite",
    "`sixphase eval` takes this YAML file. Its paths are relative to it, and `setup`, `checks` and `hidden_checks` at the top are defaults for every task.",
    fieldTable("A suite", jsonSchemaOf(FILES.suite), { kind: "config" }),
    featureListSection(),
  ]);
}

function operatorFile(name: keyof typeof FILES): Blocks {
  const options = { kind: "config", shipped: shippedFile(name) } as const;
  return [`## ${name}.yaml`, fieldTable(`${name}.yaml`, jsonSchemaOf(FILES[name]), options)];
}

function workflowsSection(workflows: readonly Workflow[]): Blocks {
  const defaults = jsonSchemaOf(FILES.workflows).properties?.defaults as Schema;
  const { hooks } = defaults.properties as { hooks: { properties: { run_start: { items: Schema } } } };
  const shipped = shippedFile("workflows");
  // All four lists of hooks have the same entries, and an output's schema is the user's own.
  const isClosed = ({ path }: Field): boolean => /^(hooks\.|output_schema)/.test(path);
  return [
    "## workflows.yaml",
    "Each key can be set under `defaults`, or under `workflows.NAME` for one workflow.",
    fieldTable("workflows.yaml", defaults, { kind: "config", shipped: shipped.defaults, isClosed }),
    "### A hook",
    fieldTable("A hook", hooks.properties.run_start.items, { kind: "config" }),
    "### Shipped workflows",
    table(
      ["Workflow", "Job", "Kind", "Level", "Iterations", "Writes", "Shell"],
      workflows.map(({ name, kind, thinking_level, max_iterations, permissions }) => [
        code(name),
        described(jobOf(name), `The workflow ${name}`),
        code(kind),
        code(thinking_level),
        String(max_iterations),
        permissions.fs_write ? "Yes" : "No",
        permissions.shell_exec ? code(permissions.shell_exec) : "No",
      ]),
    ),
  ];
}

/** The comment above it in the shipped file. */
function jobOf(workflow: string): string | undefined {
  return new RegExp(`^  # (.*)\n  ${workflow}:`, "m").exec(shippedText("workflows"))?.[1];
}

function shippedFile(name: string): Record<string, unknown> {
  return parse(shippedText(name));
}

function shippedText(name: string): string {
  return readFileSync(join(SHIPPED_CONFIG, `${name}.yaml`), "utf8");
}
