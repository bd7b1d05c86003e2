import { visible } from "../text.js";
import type { RunRecord } from "./record.js";

/** Stands in for a tool's name in the approval of a plan. */
export const PLAN = "plan";

export type Pending = RunRecord["pending_approvals"][number];

/** The call in full, since a person is about to answer for it. */
export function describePending({ tool, input, reason }: Pending): string {
  const { command, question, plan, calls, features, planner } = Object(input);
  if (tool === PLAN)
    return `${visible(String(plan))}\n\nIts first calls: ${visible(JSON.stringify(calls, null, 2))}\n${reason}`.trim();
  if (tool === "ask_user") return String(question);
  if (tool === "feature_list") return `the list\n${visible(`${features}\n\n${planner}`)}\n\n${reason}`;
  return `${tool}: ${visible(typeof command === "string" ? command : JSON.stringify(input, null, 2))}\n${reason}`;
}
