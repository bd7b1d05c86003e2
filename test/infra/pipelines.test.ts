import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { findProgram } from "../../src/workspace/sandbox/variables.js";
import { expandTemplate, readYaml } from "../stand-in/runners.js";
import { repoWith } from "../support/files.js";
import { PROJECT } from "../support/process.js";

const hasLinters = ["actionlint", "shellcheck"].every((name) => findProgram(name, process.env));
if (process.env.CI && !hasLinters) throw new Error("CI needs actionlint and shellcheck.");

const read = (path) => readFileSync(join(PROJECT, path), "utf8");
const examples = (prefix) =>
  readdirSync(join(PROJECT, "pipelines/examples"))
    .filter((name) => name.startsWith(prefix))
    .map((name) => `pipelines/examples/${name}`);
const action = readYaml("action.yml");
const template = readYaml("pipelines/azure.yml");
const templateScripts = template.steps.flatMap((step) => step.bash ?? []);

/** Empty if the program is content. */
function complaintsOf(program, args, options) {
  const { status, stdout, stderr } = spawnSync(program, args, { encoding: "utf8", ...options });
  return status === 0 ? "" : `${status}: ${stdout}${stderr}`;
}

/** actionlint checks the inputs and outputs of an action only if it is in the same repository. */
function actionlint(workflow) {
  const cwd = repoWith({
    "action.yml": read("action.yml"),
    ".github/workflows/example.yml": workflow.replaceAll("OWNER/sixphase@REF", "./"),
  });
  return complaintsOf("actionlint", ["-no-color"], { cwd });
}

/** It does not read a composite action's steps, so they become a workflow with the same inputs and outputs. */
function asWorkflow({ inputs, outputs, runs }) {
  const each = (object, change) =>
    Object.fromEntries(Object.entries(object).map(([name, one]) => [name, change(one)]));
  return stringify({
    on: { workflow_call: { inputs: each(inputs, () => ({ type: "string" })) } },
    jobs: {
      action: { "runs-on": "ubuntu-24.04", outputs: each(outputs, ({ value }) => value), steps: runs.steps },
    },
  });
}

const shellcheck = (script) => complaintsOf("shellcheck", ["--shell=bash", "-"], { input: script });

describe.skipIf(!hasLinters)("the linters", () => {
  test.each(examples("github"))("pass %s", (path) => {
    expect(actionlint(read(path))).toBe("");
  });

  test("pass the action's steps, the template's scripts and the script that they share", () => {
    expect(actionlint(asWorkflow(action))).toBe("");
    for (const script of [...templateScripts, read("pipelines/step.sh")]) expect(shellcheck(script)).toBe("");
  });

  test("can fail", () => {
    const example = read("pipelines/examples/github-run.yml");
    expect(actionlint(example.replace("max_cost", "max_cots"))).toContain('input "max_cots" is not defined');
    expect(actionlint(example.replace("outputs.bundle", "outputs.bundel"))).toContain(
      '"bundel" is not defined',
    );
    expect(actionlint(asWorkflow(action).replace("inputs.task", "inputs.tsak"))).toContain(
      '"tsak" is not defined',
    );
    expect(actionlint(asWorkflow(action).replace(/"(\$GITHUB_ACTION_PATH.*?)"/, "$1"))).toContain("SC2086");
    expect(shellcheck(templateScripts[0].replaceAll('"', ""))).toContain("SC2086");
  });
});

test("no script has an expression or a macro put into it", () => {
  for (const script of [...action.runs.steps.map(({ run }) => run), ...templateScripts])
    expect(script).not.toMatch(/\$\{\{|\$\(|\$\[/);
});

test("the action and the template take the same inputs, hand each one on, and are documented", () => {
  const names = Object.keys(action.inputs);
  expect(template.parameters.map(({ name }) => name)).toEqual([...names, "repository", "name", "env"]);
  for (const [index, name] of names.entries()) {
    const variable = `SIXPHASE_INPUT_${name.toUpperCase()}`;
    expect(String(template.parameters[index].default)).toBe(action.inputs[name].default ?? "");
    expect(action.runs.steps[1].env[variable]).toBe(`\${{ inputs.${name} }}`);
    expect(template.steps[2].env[variable]).toBe(`\${{ parameters.${name} }}`);
  }
  for (const [name, { description }] of [...Object.entries(action.inputs), ...Object.entries(action.outputs)])
    expect(description, name).toMatch(/\w.*\.$/);
});

test.each(examples("azure"))("%s gives the template what it takes", (path) => {
  expandTemplate(readYaml(path).steps.find((step) => step.template).parameters);
});

// The path of service-schema.json, from the repository microsoft/azure-pipelines-vscode.
const schemaFile = process.env.SIXPHASE_TEST_PIPELINES_SCHEMA;

test.skipIf(!schemaFile)("the template and its examples fit Microsoft's schema", () => {
  const ajv = new Ajv({ strict: false, unicodeRegExp: false, validateSchema: false });
  const fits = ajv.compile(JSON.parse(readFileSync(schemaFile, "utf8")));
  // Azure reads every scalar as a string, and so does its schema.
  const asAzureReads = (value) => parse(stringify(value), { schema: "failsafe" });
  const { steps } = expandTemplate({});
  for (const pipeline of [{ parameters: template.parameters, steps }, ...examples("azure").map(readYaml)])
    expect(fits(asAzureReads(pipeline)) || fits.errors).toBe(true);
  expect(fits(asAzureReads({ steps: [{ ...steps[1], enviroment: {} }] }))).toBe(false);
});
