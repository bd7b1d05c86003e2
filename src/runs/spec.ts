import type { Tool } from "@anthropic-ai/sdk/resources/messages";
import type { Guardrails } from "../config/guardrails.js";
import type { McpServer } from "../config/mcp.js";
import type { Model } from "../config/models.js";
import type { Prompts } from "../config/prompts.js";
import type { Remote } from "../config/remotes.js";
import type { Profile } from "../config/repository.js";
import type { ServiceConfig } from "../config/service.js";
import type { Skill } from "../config/skills.js";
import type { ThinkingLevel } from "../config/variants.js";
import type { ModelRole, Workflow } from "../config/workflows.js";
import type { TaskAttachment } from "./attachments.js";

/** Everything that a run pins when it starts. Later changes to config or code do not reach it. */
export interface RunSpec {
  id: string;
  created_at: string;
  task: string;
  source: Source;
  profile: Profile;
  workflow: Workflow;
  thinking_level: ThinkingLevel;
  /** The rule that chose the level. */
  thinking_level_source: "workflow" | "request" | "category" | "retry" | "flag";
  models: Record<ModelRole, Model>;
  /** The small model that screens the task and messages, if the operator chose one. */
  classifier?: Model;
  guardrails: Guardrails;
  service: ServiceConfig;
  /** Where the operator's hooks start. */
  hook_folder: string;
  prompts: Prompts;
  /** The built-in tools. The transcript has the list that the model is shown. */
  tools: Tool[];
  /** The skills in the config folders, and why any were left out. The repository's are found as the run starts. */
  skills?: Skill[];
  skill_notices?: string[];
  /** The servers that the workflow is granted. */
  mcp_servers?: Record<string, McpServer>;
  /** The first message to the model: the task and a sketch of the repository. */
  opening: string;
  /** They follow the opening. */
  attachments?: TaskAttachment[];
  /** What the person who started the run should know. */
  notices: string[];
  /** Where the idempotency key that the run was started with is stored. */
  claim?: string;

  /** The feature batch that the run belongs to, and whose cap it shares. */
  batch?: { id: string; max_cost_usd: number };
  /** Files that the agent can read but not change. */
  frozen_files?: string[];
  /** The run whose change this one starts with, in order to judge it. */
  seed?: { run_id: string };
  /** The run and the iteration that this one carries on from, and what the user said then. */
  fork?: { run_id: string; iteration: number; message?: string };
  /** What the workflow's flag said when the run started, and the run that is to shadow it, if one was drawn. */
  experiment?: { flag: string; value: boolean; decided_by: string; shadow?: RunSpec };
  /** Present if the run only gathers evidence, so that it delivers nothing and asks nobody. */
  trial?: Trial;
  /** The run that delegated this one. */
  parent_id?: string;
  /** Present if this run is a feature's gate. `earlier` are the features that must still pass. */
  gate?: { feature_id: string; earlier: { id: string; was_gated: boolean }[] };
  /** Present if this run has no model, and only grades another for an evaluation. */
  grades?: { run_id: string };
}

/** `of` is the real run, or the evaluation, whose cap all its runs share. */
export type Trial = { kind: "shadow"; of: string } | { kind: "evaluation"; of: string; max_cost_usd: number };

export interface Source {
  /** The real path of a folder, or a URL. */
  repo: string;
  kind: "folder" | "url";
  ref: string;
  commit: string;
  tree: string;
  /** For a URL: the branch that the ref names, if it names one, and how the operator says to reach it. */
  branch?: string;
  remote?: Remote;
  /** Present if the folder is a copy of an evaluation's task, which any machine can make. */
  snapshot?: { evaluation: string; index: number; task: string };
  /** Other paths that commands must not see. */
  hidden?: string[];
}
