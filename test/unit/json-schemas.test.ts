import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { jsonSchemas } from "../support/json-schemas.js";

const SCHEMAS = jsonSchemas();
const ajv = new Ajv({ validateFormats: false, allowUnionTypes: true });
const accepts = (name, yaml) => ajv.validate(new Map(SCHEMAS).get(name), parse(yaml));

test.for(SCHEMAS)(
  'schemas/%s.json is current, or else "npm run schemas" rewrites it',
  async ([name, schema]) => {
    await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(`../../schemas/${name}.json`);
  },
);

test.for(["workflows", "models", "guardrails", "service", "mcp"])(
  "the shipped %s.yaml fits its schema",
  (name) => {
    expect(accepts(name, readFileSync(new URL(`../../config/${name}.yaml`, import.meta.url), "utf8"))).toBe(
      true,
    );
  },
);

test.for([
  ["sixphase", "checks: npm test", true],
  ["sixphase", "check: [npm test]", false],
  ["workflows", "defaults: { permissions: { shell_exec: true } }", true],
  ["workflows", "workflows: { coder: { hooks: { before_tool: [./guard, { command: ./log }] } } }", true],
  ["workflows", "workflows: { coder: { hooks: { before_tool: [{ tools: [read_file] }] } } }", false],
  ["workflows", "workflows: { coder: { thinking_level: medium } }", false],
  ["guardrails", "protected_files: { env: false }", true],
])("%s.yaml with `%s` is valid: %s", ([name, yaml, isValid]) => {
  expect(accepts(name, yaml)).toBe(isValid);
});
