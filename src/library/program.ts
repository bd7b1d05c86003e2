// From a program's options to what the app is assembled with.

import { resolve } from "node:path";
import { z } from "zod";
import type { Program } from "../app.js";
import { check, describeProblem, suggest } from "../config/problems.js";
import { readSettings, type Settings } from "../config/settings.js";
import { merge } from "../config/yaml-file.js";
import { UserError } from "../errors.js";
import type { AnswerCheck } from "../runs/answer-check.js";
import { PLAN } from "../runs/pending.js";
import { lazy } from "../system/lazy.js";
import type { ProgramTool } from "../tools/program-tool.js";
import type { Tool } from "../tools/tool.js";
import { defineTool, functionSchema, isZodObject, jsonSchemaOf } from "./define-tool.js";
import type { ProgramOptions, WorkflowInCode } from "./options.js";
import { ScriptedModel } from "./scripted-model.js";

const optionsSchema = z.strictObject({
  tools: z.array(z.unknown()).optional(),
  workflows: z.record(z.string(), z.looseObject({ validate: functionSchema.optional() })).optional(),
  model: z
    .instanceof(ScriptedModel, {
      error: 'must come from scriptedModel(). Real models are named in a workflow\'s "models".',
    })
    .optional(),
  home: z.string().min(1).optional(),
  config: z.string().min(1).optional(),
  env: z.record(z.string(), z.string().optional()).optional(),
});

/** An agent that is not for coding has no use for the shipped workflows and skills, and one that retrieves writes nothing. */
const BY_KIND = {
  coding: {},
  reasoning: { delegates: [], skills: false },
  retrieval: { delegates: [], skills: false, permissions: { fs_write: false } },
};

/** `more` are the options of one host. */
export function readOptions(
  options: ProgramOptions,
  more: z.ZodRawShape,
): { settings: Settings; program: Program } {
  const checked = check(optionsSchema.extend(more), options);
  if (!checked.ok) throw new UserError(`The program's options: ${describeProblem(checked.problem)}`);
  const { home, config, env, model } = options;
  const settings = readSettings({ ...process.env, ...env });
  return {
    settings: {
      ...settings,
      home: home ? resolve(home) : settings.home,
      configFolder: config ? resolve(config) : settings.configFolder,
      scriptedModel: model?.fetch,
    },
    program: programOf(options),
  };
}

function programOf({ tools = [], workflows = {}, model }: ProgramOptions): Program {
  const names = tools.map((tool) => defineTool(tool).name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new UserError(`The program's options: tools: two are named "${twice}".`);

  const entries = Object.entries(workflows);
  const checks = entries.flatMap(([name, { output_schema, validate }]): [string, AnswerCheck][] => {
    const schema = isZodObject(output_schema) ? output_schema : undefined;
    return schema || validate ? [[name, { schema, validate: validate as AnswerCheck["validate"] }]] : [];
  });
  return {
    code: {
      tools: names,
      workflows: Object.fromEntries(
        entries.map(([name, workflow]) => [name, asConfig(name, workflow, names)]),
      ),
      answerChecks: new Map(checks.map(([name, { validate }]) => [name, validate ? "validator" : "schema"])),
      isScripted: model !== undefined,
    },
    tools: lazy(() => adapt(tools)),
    answerChecks: new Map(checks),
  };
}

function asConfig(
  name: string,
  { validate: _, output_schema, ...keys }: WorkflowInCode,
  tools: string[],
): object {
  const where = `The program's options: workflows.${name}`;
  const unknown = Array.isArray(keys.tools) ? keys.tools.find((tool) => !tools.includes(tool)) : undefined;
  if (unknown !== undefined) {
    const advice = tools.length > 0 ? suggest(String(unknown), tools) : 'Pass it in "tools".';
    throw new UserError(
      `${where}.tools: list the names of the program's own tools, and ${JSON.stringify(unknown?.name ?? unknown)} is not one. ${advice}`,
    );
  }
  if ("~standard" in Object(output_schema) && "parse" in Object(output_schema) && !isZodObject(output_schema))
    throw new UserError(`${where}.output_schema: must be a z.object(…) of zod 4, or a JSON Schema.`);
  const schema = isZodObject(output_schema)
    ? jsonSchemaOf(output_schema, `${where}.output_schema`)
    : output_schema;
  return Object(merge(BY_KIND[keys.kind ?? "coding"], { ...keys, output_schema: schema }));
}

async function adapt(tools: readonly ProgramTool[]): Promise<Tool[]> {
  const [{ programTool }, { TOOLS }] = await Promise.all([
    import("../tools/program-tool.js"),
    import("../tools/registry.js"),
  ]);
  // The approval of a plan goes by the last of these.
  const taken = [...TOOLS.map(({ name }) => name), PLAN];
  const clash = tools.find(({ name }) => taken.includes(name));
  if (clash)
    throw new UserError(
      `The program's options: tools: Sixphase has a "${clash.name}" of its own. Choose another name.`,
    );
  return tools.map(programTool);
}
