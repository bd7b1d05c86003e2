import { basename } from "node:path";
import type { Hook, Workflow } from "../config/workflows.js";
import { parseShell, type SimpleCommand } from "./shell.js";

export type Ruling = { verdict: "allow" } | { verdict: "ask" | "deny"; reason: string };

type RuleLists = Workflow["approvals"];

interface Rule {
  text: string;
  pattern: string;
}

const ALLOW: Ruling = { verdict: "allow" };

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

/** For a shell command, which runs only if a rule allows every part of it. */
export function ruleOnCommand(lists: RuleLists, tool: string, source: string): Ruling {
  const { commands, doubts } = parseShell(source);
  const objected = objection(lists, tool, [source.trim(), ...readingsOfAll(commands, new Set())]);
  if (objected) return objected;

  const grants = rulesFor(tool, lists.allow);
  const limits = rulesFor(tool, [...lists.deny, ...lists.ask]);
  // Where every command is allowed, syntax matters only if it could hide something from a limit.
  const allowsAll = grants.some(({ pattern }) => pattern === "*");
  const doubt = doubts.find(
    ({ kind }) => !allowsAll || kind === "unparsed" || (kind === "opaque" && limits.length > 0),
  );
  if (doubt) return { verdict: "ask", reason: `The command needs approval, because ${doubt.why}.` };

  for (const { words, isDynamic } of commands) {
    const text = words.join(" ");
    if (!grants.some(({ pattern }) => matches(pattern, text))) {
      return { verdict: "ask", reason: `No rule allows "${text}".` };
    }
    // `git $X` is allowed by "git *", and may turn out to be the "git push" that is denied.
    const limit =
      isDynamic &&
      limits.find(({ pattern }) =>
        words.some((word) => matches(pattern.split(" ")[0] ?? "", basename(word))),
      );
    if (limit)
      return { verdict: "ask", reason: `"${text}" may expand to something under the rule "${limit.text}".` };
  }
  return ALLOW;
}

/** For a shell command that needs no rule to allow it. Its syntax matters only if it could hide something from a limit. */
export function ruleOnGrantedCommand(lists: RuleLists, tool: string, source: string): Ruling {
  const hasLimits = rulesFor(tool, [...lists.deny, ...lists.ask]).length > 0;
  return hasLimits ? ruleOnCommand({ ...lists, allow: [tool] }, tool, source) : ALLOW;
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

function objection(lists: RuleLists, tool: string, subjects: readonly string[]): Ruling | undefined {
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

const WRAPPERS =
  /^(\w+=.*|env|sudo|doas|command|exec|eval|nice|nohup|time|timeout|xargs|find|stdbuf|setsid|(ba|da|z)?sh)$/s;

/** A command as written, and as it would run behind `env`, `xargs`, `sh -c` and their like, or by a full path. */
function readings({ words }: SimpleCommand, seen: Set<string>): string[] {
  const from = (index: number): string => [basename(words[index] ?? ""), ...words.slice(index + 1)].join(" ");
  if (![words[0] ?? "", basename(words[0] ?? "")].some((word) => WRAPPERS.test(word)))
    return [words.join(" "), from(0)];
  const length = words.join(" ").length;
  const scripts = words.filter((word) => /\s/.test(word) && word.length < length);
  return [
    words.join(" "),
    ...words.map((_, index) => from(index)),
    ...scripts.flatMap((word) => readingsOfAll(parseShell(word).commands, seen)),
  ];
}

/** A nested command turns up again at every level above it, so reading it each time would take exponential time. */
function readingsOfAll(commands: readonly SimpleCommand[], seen: Set<string>): string[] {
  return commands.flatMap((command) => {
    const key = JSON.stringify(command.words);
    if (seen.has(key)) return [];
    seen.add(key);
    return readings(command, seen);
  });
}

function rulesFor(tool: string, rules: readonly string[]): Rule[] {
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
