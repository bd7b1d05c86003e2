import { basename } from "node:path";
import { ALLOW, matches, objection, type RuleLists, type Ruling, rulesFor } from "../../config/rules.js";
import { parseShell, type SimpleCommand } from "./shell.js";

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
