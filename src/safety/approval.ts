import type { ToolContext } from "../tools/tool.js";
import { Denial, type ParsedCall } from "./layer.js";

/** Applies the operator's rules. Nobody can be asked yet, so a call that would ask is refused. */
export async function approve({ tool, input }: ParsedCall, { run, checkout }: ToolContext): Promise<void> {
  const path = tool.path?.(input);
  const place = path === undefined ? undefined : await checkout.resolve(path).catch(() => undefined);
  const subject = tool.subject?.(input) ?? place?.relative ?? path ?? "";
  const { deny, ask } = run.spec.workflow.approvals;
  const rule = [...deny, ...ask].find((candidate) => matches(candidate, tool.name, subject));
  if (rule) throw new Denial("approval", `The rule "${rule}" does not let this call run.`);
}

function matches(rule: string, tool: string, subject: string): boolean {
  const [, name, pattern = "*"] = rule.match(/^([^(]+)(?:\((.*)\))?$/s) ?? [];
  const source = pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*");
  return name === tool && new RegExp(`^${source}$`, "s").test(subject);
}
