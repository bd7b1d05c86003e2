// The operator's rules and hooks about tools: how they are written, and which calls they match.

import { z } from "zod";

import { suggest } from "./problems.js";

export type RuleLists = z.infer<ReturnType<typeof approvalsSchema>>;
export type Hooks = z.infer<ReturnType<typeof hooksSchema>>;
export type HookPoint = keyof Hooks;
export type Hook = Hooks[HookPoint][number];
export type Ruling = { verdict: "allow" } | { verdict: "ask" | "deny"; reason: string };

interface Rule {
  text: string;
  pattern: string;
}

/** Rules and hooks speak of each kind of access by these names, and hold for any tool that amounts to the same. */
export const RULED_AS = {
  list: "list_files",
  read: "read_file",
  write: "write_file",
  edit: "edit_file",
  command: "run_command",
  check: "run_test_suite",
} as const;

export const ALLOW: Ruling = { verdict: "allow" };

export function approvalsSchema(tools: readonly string[]) {
  const rule = z
    .string()
    .regex(/^[\w*-]+(\(.+\))?$/s, { error: 'write a rule as "tool" or "tool(pattern)".', abort: true })
    .superRefine((text, context) => requireKnownTool(text.split("(")[0] ?? "", tools, context));
  return z.strictObject({
    allow: z.array(rule).describe("The calls that run without asking, such as `run_command(npm run *)`."),
    ask: z.array(rule).describe("The calls that wait for a person, such as `*_file(migrations/*)`."),
    deny: z.array(rule).describe("The calls that are refused, such as `run_command(git push*)`."),
  });
}

export function hooksSchema(tools: readonly string[]) {
  const hook = z.strictObject({
    command: z.string().min(1).describe("The command. A hook that is only a string is its command."),
    tools: z
      .array(z.string().superRefine((tool, context) => requireKnownTool(tool, tools, context)))
      .optional()
      .describe(
        "The tools that it is for, by name or by a pattern such as `mcp__tracker__*`. The default is every tool.",
      ),
    timeout_seconds: z.number().positive().max(3600).optional().meta({
      default: 60,
      description:
        "Its time limit. A timeout, or any failure other than exit code 2, blocks the call at `before_tool` and is a notice elsewhere.",
    }),
  });
  const list = z.array(
    z
      .preprocess((entry) => (typeof entry === "string" ? { command: entry } : entry), hook)
      .meta({ or: { type: "string" } }),
  );
  return z.strictObject({
    run_start: list.describe(
      "Hooks for the event `SessionStart`, which also get `task` and `repo`. An objection ends the run as `guardrail`.",
    ),
    before_tool: list.describe(
      "Hooks for the event `PreToolUse`, which also get `tool_name` and `tool_input`. An objection blocks the call. A read, a write or a command that another tool amounts to also has `implied_by`, and its `content`, `old_text` and `new_text` are empty.",
    ),
    after_tool: list.describe(
      "Hooks for the event `PostToolUse`, which also get `tool_name`, `tool_input` and `tool_response`. An objection is told to the model, and skips the remaining writes of its reply. A hook's change to a file is kept only if the call has just written that file.",
    ),
    before_finish: list.describe(
      "Hooks for the event `Stop`, which also get `answer` and `stop_hook_active`. An objection sends the agent back, and the third ends the run as `guardrail`.",
    ),
  });
}

/** A rule for a misspelt tool would deny nothing, and nobody would notice. */
function requireKnownTool(tool: string, known: readonly string[], context: z.RefinementCtx): void {
  if (tool.includes("*") || serverOf(tool) || known.includes(tool)) return;
  const advice = tool.startsWith("mcp_")
    ? 'Write "mcp__SERVER__TOOL" or "mcp__SERVER__*".'
    : suggest(tool, known);
  context.addIssue({ code: "custom", message: `there is no tool "${tool}". ${advice}` });
}

/** For a tool that runs unless a rule says otherwise. `subjects` are the ways of naming what the call is about. */
export function ruleOnCall(lists: RuleLists, tool: string, subjects: readonly string[]): Ruling {
  return objection(lists, tool, subjects) ?? ALLOW;
}

/** For a tool that asks unless a rule allows it. */
export function ruleOnExternalCall(lists: RuleLists, tool: string, subject: string): Ruling {
  const isAllowed = rulesFor(tool, lists.allow).some(({ pattern }) => matches(pattern, subject));
  return (
    objection(lists, tool, [subject]) ??
    (isAllowed ? ALLOW : { verdict: "ask", reason: `No rule allows ${tool}.` })
  );
}

/** Whether no rule of a tool that works on folders objects to a path, or to a folder above it. */
export function isOpenTo(tool: string, lists: RuleLists, path: string): boolean {
  if (lists.ask.length + lists.deny.length === 0) return true;
  const names = path.split("/");
  const subjects = names.map((_, index) => names.slice(0, index + 1).join("/"));
  return ruleOnCall(lists, tool, subjects).verdict === "allow";
}

/** A denial outranks a question, and a question an allowance. */
export function strictest(rulings: readonly Ruling[]): Ruling {
  const first = (wanted: Ruling["verdict"]): Ruling | undefined =>
    rulings.find(({ verdict }) => verdict === wanted);
  return first("deny") ?? first("ask") ?? ALLOW;
}

/** The rules that still hold once a person has approved a call: those that asked about it have had their answer. */
export function afterApproval(lists: RuleLists, tool: string, subjects: readonly string[]): RuleLists {
  const ask = lists.ask.filter((rule) => !objection({ allow: [], deny: [], ask: [rule] }, tool, subjects));
  return { ...lists, ask };
}

export function appliesTo({ tools }: Hook, name: string | undefined): boolean {
  return !tools || !name || tools.some((tool) => matches(tool, name));
}

export function objection(lists: RuleLists, tool: string, subjects: readonly string[]): Ruling | undefined {
  for (const verdict of ["deny", "ask"] as const) {
    const rule = rulesFor(tool, lists[verdict]).find(({ pattern }) =>
      subjects.some((subject) => matches(pattern, subject)),
    );
    if (rule)
      return {
        verdict,
        reason: `The rule "${rule.text}" ${verdict === "deny" ? "denies" : "asks about"} this call.`,
      };
  }
  return undefined;
}

export function rulesFor(tool: string, rules: readonly string[]): Rule[] {
  return rules.flatMap((text) => {
    const [, name = "", pattern = "*"] = text.match(/^([^(]+)(?:\((.*)\))?$/s) ?? [];
    return matches(name, tool) ? [{ text, pattern }] : [];
  });
}

/** `*` stands for any text. Searching piece by piece takes linear time, which a regular expression would not. */
export function matches(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let position = text.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = position < 0 ? -1 : text.indexOf(piece, position);
    position = found < 0 ? -1 : found + piece.length;
  }
  return position >= 0 && text.length - last.length >= position && text.endsWith(last);
}

/** The name that the model, approval rules and hooks know a server's tool by. */
export function mcpToolName(server: string, tool: string): string {
  return `mcp__${server}__${tool.replace(/[^\w-]/g, "_")}`;
}

export function serverOf(toolName: string): string | undefined {
  return toolName.match(/^mcp__(.+?)__./)?.[1];
}
