import { silent } from "../../config/narrowing.js";
import type { Workflow } from "../../config/workflows.js";
import type { Pinning } from "../../runs/pin.js";
import type { RunStore } from "../../runs/store.js";

/** The program's tools that a workflow has, and that its shadows and trials do not. */
export function withheldTools(workflow: Workflow, tools: Pinning["tools"]): string[] {
  return (workflow.tools ?? []).filter(
    (name) => tools.permits(workflow, name) && !tools.permits(silent(workflow), name),
  );
}

/** Whether a run, or one that it delegated to, called one of these tools or tried to. */
export async function callsAny(store: RunStore, id: string, tools: readonly string[]): Promise<boolean> {
  for (const event of (await store.openOnce(id)).events) {
    if (event.type === "tool_call" && tools.includes(event.tool)) return true;
    const child = event.type === "delegation" && (await store.record(event.run_id));
    if (child && (await callsAny(store, child.id, tools))) return true;
  }
  return false;
}
