import type { RunSpec } from "../runs/spec.js";
import { protectedFiles } from "./protected-files.js";
import { ruleOnCall } from "./rules.js";

/** Whether `read_file` would show a file without asking anyone. */
export function isFreelyReadable({ guardrails, workflow }: RunSpec, path: string): boolean {
  return (
    !protectedFiles(guardrails)(path) &&
    ruleOnCall(workflow.approvals, "read_file", [path]).verdict === "allow"
  );
}

/** Whether to keep a file, or a folder that is listed whole, from a command: it is protected, or under a rule of `read_file`. */
export function isWithheld(spec: RunSpec, path: string): boolean {
  return (
    !isFreelyReadable(spec, path) ||
    ruleOnCall(spec.workflow.approvals, "read_file", [`${path}/`]).verdict !== "allow"
  );
}
