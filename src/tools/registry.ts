import type Anthropic from "@anthropic-ai/sdk";
import { z } from "zod";
import type { Workflow } from "../config/workflows.js";
import { askUser } from "./ask-user.js";
import { delegate } from "./delegate.js";
import { deleteFile } from "./delete-file.js";
import { editFile } from "./edit-file.js";
import { fetchUrl } from "./fetch-url.js";
import { listFiles } from "./list-files.js";
import { moveFile } from "./move-file.js";
import { readFile } from "./read-file.js";
import { reportBlocked } from "./report-blocked.js";
import { requestPlan } from "./request-plan.js";
import { rollback } from "./rollback.js";
import { runCommand } from "./run-command.js";
import { runScript } from "./run-script.js";
import { runTestSuite } from "./run-test-suite.js";
import { searchFiles } from "./search-files.js";
import type { Tool } from "./tool.js";
import { updateDependencies } from "./update-dependencies.js";
import { useSkill } from "./use-skill.js";
import { writeFile } from "./write-file.js";

export const TOOLS: readonly Tool[] = [
  listFiles,
  searchFiles,
  readFile,
  writeFile,
  editFile,
  deleteFile,
  moveFile,
  runTestSuite,
  runScript,
  updateDependencies,
  runCommand,
  fetchUrl,
  askUser,
  reportBlocked,
  rollback,
  requestPlan,
  delegate,
  useSkill,
];

export function findTool(name: string): Tool | undefined {
  return TOOLS.find((tool) => tool.name === name);
}

/** The tools that a workflow permits, as the model sees them. */
export function toolDefinitions(workflow: Workflow): Anthropic.Tool[] {
  const offered = workflow.mode === "single_shot" ? [writeFile, editFile, deleteFile, moveFile] : TOOLS;
  return offered
    .filter((tool) => tool.permitted(workflow))
    .map(({ name, description, describe, input }) => {
      const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input" });
      return {
        name,
        description: describe ? `${description} ${describe(workflow)}` : description,
        input_schema: { ...schema, type: "object" },
      };
    });
}
