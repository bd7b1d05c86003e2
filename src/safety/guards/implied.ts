import { RULED_AS, type RuleLists, type Ruling, ruleOnCall, strictest } from "../../config/rules.js";
import type { ImpliedCall } from "./call.js";
import { ruleOnGrantedCommand } from "./command-rules.js";

export interface RuledCall {
  tool_name: string;
  tool_input: object;
}

/** The calls by whose names rules and hooks know an implied one. Each has its usual fields, since a hook may count on them. */
export function ruledCalls({ kind, subject }: ImpliedCall): RuledCall[] {
  switch (kind) {
    case "read":
      return [{ tool_name: RULED_AS.read, tool_input: { path: subject } }];
    case "write":
      return [
        { tool_name: RULED_AS.write, tool_input: { path: subject, content: "" } },
        { tool_name: RULED_AS.edit, tool_input: { path: subject, old_text: "", new_text: "" } },
      ];
    case "command":
      return [RULED_AS.command, RULED_AS.check].map((tool_name) => ({
        tool_name,
        tool_input: { command: subject },
      }));
  }
}

/** Only deny and ask rules count, so that allowing one tool grants nothing new. */
export function ruleOnImplied(lists: RuleLists, call: ImpliedCall): Ruling {
  const { kind, subject } = call;
  const ruling = strictest(
    ruledCalls(call).map(({ tool_name }) => {
      if (tool_name === RULED_AS.command) return ruleOnGrantedCommand(lists, tool_name, subject);
      return ruleOnCall(lists, tool_name, [subject, subject.trim().replace(/ +/g, " ")]);
    }),
  );
  if (ruling.verdict === "allow") return ruling;
  return { ...ruling, reason: `${ruling.reason} It would ${kind === "command" ? "run" : kind} ${subject}` };
}
