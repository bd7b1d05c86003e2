import { parseShell } from "../safety/guards/shell.js";
import { quote } from "../workspace/toolchains/shell.js";
import { ToolError } from "./tool.js";

/** A word is plain characters, quoted text and escaped characters, side by side. */
const PIECE = /([ \t]+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\n])|([^\s'"\\;&|<>()`$\0]+|\$(?=\s|$))/suy;

/** Splits typed arguments as a shell would, but expands nothing. */
export function splitArguments(text: string): string[] {
  const words: string[] = [];
  let isInWord = false;
  for (let at = 0; at < text.length; at = PIECE.lastIndex) {
    PIECE.lastIndex = at;
    const [piece, space, single, double, escaped, plain] = PIECE.exec(text) ?? [];
    if (!piece || piece.includes("\0")) throw new ToolError(describeSyntax(text.charAt(at)));
    if (!space && !isInWord) words.push("");
    if (!space)
      words[words.length - 1] += single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? plain ?? "";
    isInWord = !space;
  }
  return words;
}

/** Appends arguments so that each stays one word of the command's last part. */
export function withArguments(command: string, args: readonly string[]): string {
  if (args.length === 0) return command;
  const count = (text: string): number[] => parseShell(text).commands.map(({ words }) => words.length);
  const [before, after] = [count(command), count(`${command} x`)];
  // After a separator an argument would be a command of its own, and after a comment it would be nothing.
  if (before.length !== after.length || String(before) === String(after))
    throw new ToolError(`"${command}" cannot take arguments.`);
  return [command, ...args.map(quote)].join(" ");
}

function describeSyntax(character: string): string {
  return `'"`.includes(character)
    ? `The arguments have a ${character} that is not closed.`
    : `${JSON.stringify(character)} is shell syntax, which the arguments cannot have. If it is part of one, put that in single quotes.`;
}
