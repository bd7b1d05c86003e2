import type { Workflow } from "../config/workflows.js";
import { type Ruling, ruleOnCall, ruleOnGrantedCommand, strictest } from "../guards/rules.js";
import type { ImpliedCall } from "../tools/tool.js";

export interface OlderCall {
  tool_name: string;
  tool_input: object;
}

/** The ways that the older tools could have made a call. Each has its usual fields, since a hook may count on them. */
export function olderCalls({ kind, subject }: ImpliedCall): OlderCall[] {
  switch (kind) {
    case "read":
      return [{ tool_name: "read_file", tool_input: { path: subject } }];
    case "write":
      return [
        { tool_name: "write_file", tool_input: { path: subject, content: "" } },
        { tool_name: "edit_file", tool_input: { path: subject, old_text: "", new_text: "" } },
      ];
    case "command":
      return ["run_command", "run_test_suite"].map((tool_name) => ({
        tool_name,
        tool_input: { command: subject },
      }));
  }
}

/** Only deny and ask rules count, so that allowing an older tool grants nothing new. */
export function ruleOnImplied(lists: Workflow["approvals"], call: ImpliedCall): Ruling {
  const { kind, subject } = call;
  const ruling = strictest(
    olderCalls(call).map(({ tool_name }) => {
      if (tool_name === "run_command") return ruleOnGrantedCommand(lists, tool_name, subject);
      return ruleOnCall(lists, tool_name, [subject, subject.trim().replace(/ +/g, " ")]);
    }),
  );
  if (ruling.verdict === "allow") return ruling;
  return { ...ruling, reason: `${ruling.reason} It would ${kind === "command" ? "run" : kind} ${subject}` };
}
