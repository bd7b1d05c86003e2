import { stat } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { FieldError, UserError } from "../errors.js";
import { packageRoot } from "../package.js";
import { ifExists } from "../system/files.js";
import { type Guardrails, guardrailsFileSchema } from "./guardrails.js";
import { findLack, type InCode } from "./in-code.js";
import { type McpServer, mcpFileSchema, requireKnownServers } from "./mcp.js";
import { type ModelCatalog, modelsFileSchema } from "./models.js";
import { suggest } from "./problems.js";
import { cuesSchema, type Prompts } from "./prompts.js";
import { type ServiceConfig, serviceFileSchema } from "./service.js";
import { guardsOfBoth } from "./shared-guards.js";
import {
  parseWorkflows,
  toolsNamedIn,
  type Vocabulary,
  type Workflow,
  workflowsFileSchema,
} from "./workflows.js";
import { layerOf, merge, parseLayers, parseYamlFile, readConfigFile, type YamlFile } from "./yaml-file.js";

/** The keys and cues that the rest of the program adds to the config files. */
export interface Additions<Service extends z.ZodRawShape, Flow extends z.ZodRawShape, Cue extends string>
  extends Vocabulary {
  service: Service;
  workflow: Flow;
  cues: readonly Cue[];
}

export interface Config<Service = unknown, Flow = unknown, Cue extends string = never> {
  /** The shipped config folder, then the operator's. */
  folders: string[];
  workflows: Map<string, Workflow & Flow>;
  models: ModelCatalog;
  guardrails: Guardrails;
  service: ServiceConfig & Service;
  mcpServers: Record<string, McpServer>;
  cuesSchema: z.ZodType<Prompts<Cue>["cues"]>;
  warnings: string[];
  /** What this process lacks to run a workflow, in words that follow its name. */
  findLack(workflow: Workflow): string | undefined;
}

export const SHIPPED_CONFIG: string = join(packageRoot, "config");

/** Stands where a file's name would, in what is said about a workflow that a program gave. */
const IN_CODE = "The program's options";

type Parsed<Shape extends z.ZodRawShape> = z.infer<z.ZodObject<Shape>>;

/** Builds the schemas once, and gives a function that reads the files afresh at each call. */
export function configLoader<Service extends z.ZodRawShape, Flow extends z.ZodRawShape, Cue extends string>(
  additions: Additions<Service, Flow, Cue>,
  code: InCode,
): (operatorFolder: string | undefined) => Promise<Config<Parsed<Service>, Parsed<Flow>, Cue>> {
  type Loaded = Config<Parsed<Service>, Parsed<Flow>, Cue>;
  const schemas = new LRUCache<string, ReturnType<typeof workflowsFileSchema>>({
    max: 4,
    memoMethod: (tools) =>
      workflowsFileSchema({ ...additions, tools: JSON.parse(tools) }, additions.workflow),
  });
  const serviceSchema = serviceFileSchema.extend(additions.service);
  const cues = cuesSchema.extend(Object.fromEntries(additions.cues.map((cue) => [cue, z.string()])));

  return async (operatorFolder) => {
    const folders = await configFolders(operatorFolder);
    const layers = withProgram(readLayers(folders, "workflows"), code);
    const tools = new Set([...additions.tools, ...toolsNamedIn(layers)]);
    const workflows = parseWorkflows(schemas.memo(JSON.stringify([...tools])), layers);
    for (const workflow of workflows.values())
      if (Object.hasOwn(code.workflows, workflow.name))
        Object.assign(workflow, { in_code: true, answer_check: code.answerChecks.get(workflow.name) });
    const listed = parseLayers(modelsFileSchema, readLayers(folders, "models"));
    const models = code.isScripted ? { ...listed, isScripted: true } : listed;
    const service = parseLayers(serviceSchema, readLayers(folders, "service"));
    const guardrails = parseLayers(guardrailsFileSchema, readLayers(folders, "guardrails"));
    const { servers } = parseLayers(mcpFileSchema, readLayers(folders, "mcp"));
    for (const workflow of workflows.values()) requireKnownServers(workflow, servers);
    // The compiler cannot follow `extend` through a type parameter.
    return {
      folders,
      workflows: workflows as Loaded["workflows"],
      models,
      guardrails,
      service: service as Loaded["service"],
      mcpServers: servers,
      cuesSchema: cues as z.ZodType as Loaded["cuesSchema"],
      warnings: warningsAbout([...workflows.values()]),
      findLack: (workflow) => findLack(workflow, code),
    };
  };
}

export function findWorkflow<Found>({ workflows }: { workflows: Map<string, Found> }, name: string): Found {
  const workflow = workflows.get(name);
  if (workflow) return workflow;
  throw new FieldError("workflow", `there is no "${name}". ${suggest(name, [...workflows.keys()])}`);
}

/** Today's form of an earlier run's workflow. The files alone may name a program's workflow, but they do not have it. */
export function findWorkflowAgain<Found extends Workflow>(
  config: { workflows: Map<string, Found> },
  earlier: Workflow,
): Found {
  const { name, in_code } = earlier;
  if (!in_code || config.workflows.get(name)?.in_code) return findWorkflow(config, name);
  throw new UserError(
    `The workflow "${name}" is a program's, which this process does not have. Carry on from that program.`,
    409,
  );
}

/** A program's workflows go between the shipped file and the operator's, which have the last word on each by its name. */
function withProgram(files: readonly YamlFile[], code: InCode): YamlFile[] {
  const operator = files
    .slice(1)
    .map(({ value }) => value)
    .reduce(merge, {});
  const layers = files.toSpliced(1, 0, layerOf(IN_CODE, { workflows: code.workflows }));
  const both = guardsOfBoth(code, operator);
  return both ? [...layers, layerOf(`${IN_CODE}, or workflows.yaml`, both)] : layers;
}

async function configFolders(operatorFolder: string | undefined): Promise<string[]> {
  if (operatorFolder && !(await ifExists(stat(operatorFolder)))?.isDirectory()) {
    throw new UserError(
      `SIXPHASE_CONFIG: ${operatorFolder} is not a folder. Create it, or unset the variable.`,
    );
  }
  return [SHIPPED_CONFIG, ...(operatorFolder ? [operatorFolder] : [])];
}

function readLayers(folders: readonly string[], name: string): YamlFile[] {
  const files: YamlFile[] = [];
  for (const path of folders.flatMap((folder) => [".yml", ".yaml"].map((end) => join(folder, name + end)))) {
    const bytes = readConfigFile(path);
    if (bytes) files.push(parseYamlFile(path, bytes));
  }
  return files;
}

function warningsAbout(workflows: readonly Workflow[]): string[] {
  if (!workflows.every((workflow) => workflow.thinking_level === "high")) return [];
  return [
    "Every workflow has thinking_level high. Critique is the expensive phase: keep it for the workflows that need it.",
  ];
}
