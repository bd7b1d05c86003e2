import type { Argument, Command, Option } from "commander";
import { buildProgram, EXIT_CODES } from "../../src/cli/program.js";
import { type Blocks, code, codes, described, link, oneOf, page, table } from "./markdown.js";

const STATED_DEFAULT = / \(default: (.*)\)$/;
/** What a terminal shows plainly and a page shows as code: flags, variables, JSON, paths and names with a dot or an underscore. */
const CODE = /\{.*?\}(?:\]\})?|(?<![\w-])(?:--[\w-]+|\.\w+|HEAD|[\w:/]+[._/][\w./<>]*[\w>])/g;

export function cliPage(): string {
  const commands = commandsUnder(buildProgram(() => {}));
  return page("Command line", "`src/cli/program.ts`", [
    "Every command has `--help`, and `sixphase --version` prints the version. Progress goes to stderr, and results go to stdout. " +
      "With `--json`, stdout is one JSON value. [Environment variables](environment.md) say where the data is, and which service to use.",
    table(
      ["Command", "Purpose"],
      commands.map((command) => [link(nameOf(command), code(nameOf(command))), sentence(command.summary())]),
    ),
    "## Exit codes",
    table(["Code", "Meaning"], Object.entries(EXIT_CODES)),
    "## Commands",
    commands.map(commandSection),
  ]);
}

function commandsUnder(parent: Command): Command[] {
  return parent.commands.flatMap((command) => [command, ...commandsUnder(command)]);
}

function nameOf(command: Command): string {
  return command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}

function commandSection(command: Command): Blocks {
  const name = nameOf(command);
  const rows = [
    ...command.registeredArguments.map((argument) =>
      row(argument.required ? `<${argument.name()}>` : `[${argument.name()}]`, argument, name),
    ),
    ...command.options.map((option) => row(option.flags, option, name, limitsOf(option, command))),
  ];
  return [
    `### ${name}`,
    sentence(described(command.description(), name)),
    `\`\`\`sh\n${exampleOf(command)}\n\`\`\``,
    table(["Argument or option", "Default", "Meaning"], rows),
  ];
}

function row(usage: string, item: Argument | Option, command: string, limits: string[] = []): string[] {
  const text = described(item.description, `${command} ${usage}`);
  const stated = STATED_DEFAULT.exec(text)?.[1];
  const fallback = item.defaultValue === undefined ? marked(stated ?? "") : code(item.defaultValue);
  const meaning = text.replace(STATED_DEFAULT, "").replace(/; repeatable$/, ". It can be repeated");
  return [
    code(usage),
    /^[a-z\d]+$/.test(fallback) ? code(fallback) : fallback,
    [sentence(meaning), ...limits].join(" "),
  ];
}

function limitsOf(option: Option, { options }: Command): string[] {
  const { range } = Object(option.parseArg);
  const { conflictsWith = [] }: { conflictsWith?: string[] } = Object(option);
  const others = options.filter((other) => conflictsWith.includes(other.attributeName()));
  return [
    option.argChoices && `It is one of ${codes(option.argChoices)}.`,
    range && `It is a whole number ${range}.`,
    others.length > 0 && `It cannot go with ${oneOf(others.map(({ long }) => code(long)))}.`,
  ].filter(Boolean);
}

function exampleOf(command: Command): string {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return described(/^Example:\n +(.*)/m.exec(help)?.[1], `The example of ${nameOf(command)}`);
}

function sentence(text: string): string {
  return marked(text)
    .replace(/^[a-z]/, (first) => first.toUpperCase())
    .replace(/(?<!\.)$/, ".");
}

function marked(text: string): string {
  return text.replace(CODE, code);
}
