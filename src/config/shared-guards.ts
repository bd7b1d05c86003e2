import type { InCode } from "./in-code.js";
import { merge } from "./yaml-file.js";

/** The lists that only ever add limits, by the key that they are under. */
const GUARDS = {
  approvals: ["ask", "deny"],
  hooks: ["run_start", "before_tool", "after_tool", "before_finish"],
};

/**
 * A list replaces the one before it, but a program and its operator do not see each other's. So where both have
 * rules or hooks for a workflow, this gives both. `operator` is the content of their workflows.yaml.
 */
export function guardsOfBoth({ workflows }: InCode, operator: unknown): unknown {
  const at = (value: unknown, ...path: string[]): unknown =>
    path.reduce((node, key) => Object(node)[key], value);
  let both: unknown;
  for (const [name, workflow] of Object.entries(workflows))
    for (const [group, keys] of Object.entries(GUARDS))
      for (const key of keys) {
        const own = at(workflow, group, key);
        const theirs = at(operator, "workflows", name, group, key) ?? at(operator, "defaults", group, key);
        if (Array.isArray(own) && Array.isArray(theirs))
          both = merge(both, { workflows: { [name]: { [group]: { [key]: [...theirs, ...own] } } } });
      }
  return both;
}
