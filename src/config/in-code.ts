// What a program that embeds Sixphase adds to the config. Its functions cannot be pinned, so a run only names them.

import type { Workflow } from "./workflows.js";

export interface InCode {
  /** The names of the program's tools. */
  tools: readonly string[];
  /** As `workflows` in workflows.yaml would have them. */
  workflows: Record<string, object>;
  /** By workflow, for those whose answers the program checks. */
  answerChecks: ReadonlyMap<string, NonNullable<Workflow["answer_check"]>>;
  /** Whether a script stands in for every model. */
  isScripted: boolean;
}

export const NOTHING_IN_CODE: InCode = {
  tools: [],
  workflows: {},
  answerChecks: new Map(),
  isScripted: false,
};

/** What a workflow needs and this process lacks, in words that follow its name. */
export function findLack(
  { name, tools = [], in_code, answer_check }: Workflow,
  code: InCode,
): string | undefined {
  const missing = tools.filter((tool) => !code.tools.includes(tool));
  if (missing.length > 0)
    return `needs the ${missing.length > 1 ? "tools" : "tool"} ${missing.join(", ")}, which this process does not have`;
  // Another program's tool of the same name is another tool.
  if (in_code && tools.length > 0 && !Object.hasOwn(code.workflows, name))
    return `needs the workflow "${name}", which this process does not have`;
  const own = code.answerChecks.get(name);
  if (!answer_check || own === "validator" || own === answer_check) return undefined;
  return `needs its ${answer_check === "schema" ? "zod output_schema" : "validator"}, which this process does not have`;
}
