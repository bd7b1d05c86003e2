import { z } from "zod";
import { canRead, canWrite } from "../config/narrowing.js";
import { hasReadHooks, isFreelyReadable } from "../safety/guards/readable.js";
import { passesReadHooks } from "../safety/hook.js";
import { describeNearMatch } from "./near-match.js";
import {
  linesOf,
  MAX_BYTES,
  numbered,
  requireTextFile,
  saveTextFile,
  withLineEndingsOf,
} from "./text-file.js";
import { defineTool, type ToolContext, ToolError } from "./tool.js";

const LINES_LISTED = 20;

interface Span {
  start: number;
  end: number;
  line: number;
}

export default defineTool({
  name: "edit_file",
  description:
    "Replaces one piece of a file. old_text must occur exactly once, so include enough of the lines around it. " +
    "Copy it exactly, with its indentation and without line numbers. Line endings are taken care of.",
  input: z.strictObject({
    path: z.string().min(1),
    old_text: z.string().min(1),
    new_text: z.string(),
    replace_all: z.boolean().optional().describe("Replace every occurrence, however many there are."),
  }),
  reference: {
    needs: "`permissions.fs_write`",
    matches: "The path",
    notes: "It keeps the file's line endings, BOM, encoding and mode, as `write_file` does.",
    input: {
      path: "The file's path.",
      old_text: "The text to replace.",
      new_text: "What to put in its place.",
    },
  },
  traits: { scheduling: "sequential", brief: true, mutating: true, inSingleShot: true },
  permitted: canWrite,
  path: ({ path }) => path,

  async run({ path, old_text, new_text, replace_all = false }, context) {
    const place = await context.checkout.resolve(path);
    const name = place.relative;
    const previous = await requireTextFile(place, context);
    const { text } = previous;
    const spans = findAll(text, old_text, replace_all);
    const [first] = spans;
    if (!first) throw new ToolError(await describeMiss(name, text, old_text, context));
    if (spans.length > 1 && !replace_all) {
      throw new ToolError(
        `old_text occurs more than once in ${name}, at ${listLines(spans)}. Include more of the text around it, or set replace_all.`,
      );
    }

    if (text.length + spans.length * (new_text.length - old_text.length) > MAX_BYTES)
      throw new ToolError(`That would make ${name} too large to open. Make old_text more specific.`);
    const edited = replaced(text, spans, new_text);
    if (edited === text) throw new ToolError("old_text and new_text are the same, so nothing changed.");
    const file = await saveTextFile(place, edited, previous, context);

    const count = `${spans.length} ${spans.length === 1 ? "occurrence" : "occurrences"}`;
    const done = `${replace_all ? `Replaced ${count} in` : "Edited"} ${name} at ${listLines(spans)}.`;
    // The excerpt is not worth a second run of the operator's hooks for every edit.
    if (!rulesAllowReading(name, context) || hasReadHooks(context.run.spec.workflow))
      return { text: done, file };
    const from = Math.max(1, first.line - 2);
    const to = first.line + Math.min(linesOf(new_text).length, 10) + 1;
    return {
      text: `${done}\n${numbered(linesOf(context.secrets.redact(edited)).slice(from - 1, to), from)}`,
      file,
    };
  },
});

/** Matches whatever the line endings, which the model cannot see. Unless `apart`, overlapping occurrences count. */
function findAll(text: string, wanted: string, apart: boolean): Span[] {
  const plain = text.replaceAll("\r\n", "\n");
  const needle = wanted.replaceAll("\r\n", "\n");
  let position = { plain: 0, raw: 0, line: 1 };
  /** Converts an offset that counts CRLF as one character. */
  const advance = ({ plain: at, raw, line }: typeof position, to: number): typeof position => {
    for (; at < to; at++) {
      raw += text.startsWith("\r\n", raw) ? 2 : 1;
      if (plain[at] === "\n") line++;
    }
    return { plain: at, raw, line };
  };

  const spans: Span[] = [];
  for (
    let at = plain.indexOf(needle);
    at >= 0;
    at = plain.indexOf(needle, at + (apart ? needle.length : 1))
  ) {
    position = advance(position, at);
    spans.push({ start: position.raw, end: advance(position, at + needle.length).raw, line: position.line });
    if (!apart && spans.length === LINES_LISTED) break;
  }
  return spans;
}

function replaced(text: string, spans: readonly Span[], replacement: string): string {
  const usual = withLineEndingsOf(replacement, text);
  const pieces = spans.map(({ start, end }, index) => {
    const old = text.slice(start, end);
    const before = text.slice(spans[index - 1]?.end ?? 0, start);
    return before + (old.includes("\n") ? withLineEndingsOf(replacement, old) : usual);
  });
  return pieces.join("") + text.slice(spans.at(-1)?.end);
}

function listLines(spans: readonly Span[]): string {
  const lines = [...new Set(spans.map(({ line }) => line))];
  const others = lines.length > LINES_LISTED ? ` and ${lines.length - LINES_LISTED} more` : "";
  return `${lines.length === 1 ? "line" : "lines"} ${lines.slice(0, LINES_LISTED).join(", ")}${others}`;
}

async function describeMiss(
  path: string,
  text: string,
  wanted: string,
  context: ToolContext,
): Promise<string> {
  const mayShow = rulesAllowReading(path, context) && (await passesReadHooks(path, "edit_file", context));
  const near = mayShow
    ? describeNearMatch(
        context.secrets.redact(text.replaceAll("\r\n", "\n")),
        wanted.replaceAll("\r\n", "\n"),
      )
    : "The operator's rules on reading it keep its text from being shown here.";
  return `old_text is not in ${path}. ${near}`;
}

function rulesAllowReading(path: string, { run }: ToolContext): boolean {
  return canRead(run.workflow) && isFreelyReadable(run.spec, path);
}
