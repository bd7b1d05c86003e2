import { z } from "zod";
import { STORED_OUTPUT } from "./cut.js";
import { linesOf, numbered, requireTextFile } from "./text-file.js";
import { canRead, defineTool, type Tool, type ToolContext, ToolError, type ToolOutput } from "./tool.js";

export const readFile: Tool = defineTool({
  name: "read_file",
  description:
    "Reads a text file. Each line comes after its number and a tab, which are not part of the file. " +
    "A long result is cut in the middle, with the call that reads the rest.",
  input: z.strictObject({
    path: z.string().min(1),
    offset: z.int().nonnegative().optional().describe("The first line to read, counting from 1."),
    limit: z.int().positive().optional().describe("How many lines to read. Default: all."),
  }),
  effect: "read",
  permitted: canRead,
  path: ({ path }) => (path.startsWith(STORED_OUTPUT) ? undefined : path),

  async run({ path, offset, limit = Number.POSITIVE_INFINITY }, context) {
    const { text, file } = await open(path, context);
    // Before paging, since a page from the middle of a key does not look like one.
    const lines = linesOf(context.secrets.redact(text));
    const firstLine = offset || 1;
    if (lines.length === 0) return { text: "The file is empty.", file };
    if (firstLine > lines.length) throw new ToolError(`${path} has only ${lines.length} lines.`);

    const shown = lines.slice(firstLine - 1, firstLine - 1 + limit);
    const left = lines.length - (firstLine - 1) - shown.length;
    const more = left > 0 ? `\n[${left} more lines]` : "";
    return { text: numbered(shown, firstLine) + more, file, source: { path, firstLine } };
  },
});

async function open(path: string, context: ToolContext): Promise<ToolOutput> {
  if (path.startsWith(STORED_OUTPUT)) {
    const name = path.slice(STORED_OUTPUT.length);
    const stored =
      /^\w{1,64}$/.test(name) && (await context.store.attachment(context.run.id, `outputs/${name}`));
    if (!stored) throw new ToolError(`There is no stored output ${path}.`);
    return { text: stored.toString() };
  }
  const place = await context.checkout.resolve(path);
  const { text, hash } = await requireTextFile(place, context);
  return { text, file: { path: place.relative, hash } };
}
