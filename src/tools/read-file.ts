import { z } from "zod";
import { canRead } from "../config/narrowing.js";
import { describeImage, inspectImage } from "../models/image.js";
import { STORED_OUTPUT } from "./cut.js";
import { BinaryFile, hashOf, linesOf, numbered, requireTextFile } from "./text-file.js";
import { defineTool, type ToolContext, ToolError, type ToolOutput } from "./tool.js";

export default defineTool({
  name: "read_file",
  description:
    "Reads a text file. Each line comes after its number and a tab, which are not part of the file. " +
    "A long result is cut in the middle, with the call that reads the rest. It also shows a PNG, JPEG, GIF or WebP image.",
  input: z.strictObject({
    path: z.string().min(1),
    offset: z.int().nonnegative().optional().describe("The first line to read, counting from 1."),
    limit: z.int().positive().optional().describe("How many lines to read. Default: all."),
  }),
  reference: {
    needs: "`permissions.fs_read`",
    matches: "The path",
    notes: "A text file can have 20 MiB. An image can have 3.75 MiB, and 8,000 pixels on a side.",
    input: { path: "The file's path, or the `output://` name of a result that was cut." },
  },
  traits: { scheduling: "parallel", brief: true },
  permitted: canRead,
  path: ({ path }) => (path.startsWith(STORED_OUTPUT) ? undefined : path),

  async run({ path, offset, limit = Number.POSITIVE_INFINITY }, context) {
    const opened = await open(path, context);
    if (opened.image) return opened;
    const { text, file } = opened;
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
      /^\w{1,64}$/.test(name) && (await context.store.artifact(context.run.id, `outputs/${name}`));
    if (!stored) throw new ToolError(`There is no stored output ${path}.`);
    return { text: stored.toString() };
  }
  const place = await context.checkout.resolve(path);
  try {
    const { text, hash } = await requireTextFile(place, context);
    return { text, file: { path: place.relative, hash } };
  } catch (error) {
    if (error instanceof BinaryFile) return openImage(place.relative, error, context);
    throw error;
  }
}

async function openImage(path: string, binary: BinaryFile, { store, run }: ToolContext): Promise<ToolOutput> {
  const found = inspectImage(binary.bytes);
  if (!found) throw binary;
  if ("problem" in found) throw new ToolError(`${path} ${found.problem} Carry on without seeing it.`);
  const { image } = found;
  await store.saveArtifact(run.id, `images/${image.hash}`, binary.bytes);
  return { text: describeImage(image), image, file: { path, hash: hashOf(binary.bytes) } };
}
