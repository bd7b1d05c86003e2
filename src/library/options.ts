// What a program tells Sixphase, and the types that flow from it.

import type { z } from "zod";
import type { Environment } from "../config/settings.js";
import type { Workflow } from "../config/workflows.js";
import type { Shadowing } from "../jobs/config.js";
import type { Validate } from "../runs/answer-check.js";
import type { ProgramTool } from "../tools/program-tool.js";
import type { ScriptedModel } from "./scripted-model.js";

/** `Schemas` has each workflow's `output_schema`, by its name. */
export interface ProgramOptions<Schemas = Record<string, unknown>, ToolName extends string = string> {
  tools?: readonly ProgramTool<ToolName>[];
  workflows?: { [Name in keyof Schemas]: WorkflowInCode<Schemas[Name], NoInfer<ToolName>> };
  /** Stands in for every model, so that no key is needed and nothing is sent. */
  model?: ScriptedModel;
  /** The folder for the data. Default: SIXPHASE_HOME. */
  home?: string;
  /** The operator's config folder. Default: SIXPHASE_CONFIG. */
  config?: string;
  /** Variables that take the place of those in `process.env`, such as ANTHROPIC_API_KEY. */
  env?: Environment;
}

type Grouped = "permissions" | "approvals" | "sandbox" | "hooks" | "models";
type Derived = "name" | "in_code" | "answer_check";

/** The keys of a workflow in workflows.yaml, and a validator. */
export type WorkflowInCode<Schema = unknown, ToolName extends string = string> = Shadowing &
  Partial<Omit<Workflow, Grouped | Derived | "output_schema" | "tools">> & {
    [Key in Grouped]?: Partial<Workflow[Key]>;
  } & {
    tools?: readonly ToolName[];
    /** A zod object, or a JSON Schema. */
    output_schema?: Schema;
    /** It is given the output, or the answer's text if there is no schema. `verified` says whether it accepted. */
    validate?: Validate<unknown extends Schema ? string : OutputOf<Schema>>;
  };

export type OutputOf<Schema> = Schema extends z.ZodType ? z.output<Schema> : Record<string, unknown>;
