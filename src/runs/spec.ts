import type { Tool } from "@anthropic-ai/sdk/resources/messages";
import type { Guardrails } from "../config/guardrails.js";
import type { McpServer } from "../config/mcp.js";
import type { Model } from "../config/models.js";
import type { Prompts } from "../config/prompts.js";
import type { Profile } from "../config/repository.js";
import type { ServiceConfig } from "../config/service.js";
import type { Skill } from "../config/skills.js";
import type { ThinkingLevel } from "../config/variants.js";
import type { ModelPurpose, Workflow } from "../config/workflows.js";
import type { Source } from "../workspace/git/location.js";
import type { Attachment } from "./attachments.js";
import type { Requirement } from "./proof.js";
import type { Role } from "./role.js";

/** Everything that a run pins when it starts. Later changes to config or code do not reach it. */
export interface RunSpec {
  id: string;
  created_at: string;
  role: Role;
  /** Who asked for it. Absent before format 7. */
  requested_by?: string;
  task: string;
  source: Source;
  profile: Profile;
  workflow: Workflow;
  thinking_level: ThinkingLevel;
  /** The rule that chose the level. */
  thinking_level_source: "workflow" | "request" | "category" | "retry" | "flag";
  models: Record<ModelPurpose, Model>;
  /** The small model that screens the task and messages, if the operator chose one. */
  classifier?: Model;
  guardrails: Guardrails;
  service: ServiceConfig;
  /** Absent from runs that were pinned before changes were graded. For those, passing the checks is all. */
  proof?: { require?: Requirement };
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
  /** The task in that message, if the run carries on another's conversation. Absent before format 9. */
  first_task?: string;
  /** They follow the opening. */
  attachments?: Attachment[];
  /** The runs whose results are among the attachments. */
  from_runs?: string[];
  /** What the person who started the run should know. */
  notices: string[];
  /** Where the idempotency key that the run was started with is stored. */
  claim?: string;
  /** A run that was pinned together with this one, to be started once it has ended. */
  successor?: RunSpec;
}

/** A later turn's or a revision's own `task` is its message, which comes in its place among the events. */
export function firstTaskOf({ first_task, role, opening, task }: RunSpec): string {
  if (first_task !== undefined || role.kind !== "revision" || !role.after) return first_task ?? task;
  // Before format 9, only the opening had it.
  return /^<task>\n(.*?)\n<\/task>(\n\n<(sixphase|tool_output|material)|$)/s.exec(opening)?.[1] ?? task;
}
