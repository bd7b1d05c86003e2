import { randomUUID } from "node:crypto";
import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import { z } from "zod";
import { canWrite } from "../config/narrowing.js";
import { readOf, writeOf } from "../safety/guards/call.js";
import { requireWritable } from "../safety/validation.js";
import { ifExists } from "../system/files.js";
import { describeEntry, describeLeftovers, type Entry, exists, findEntry, locateEntry } from "./entries.js";
import { defineTool, type ToolContext, ToolError } from "./tool.js";

const inputSchema = z.strictObject({
  from: z.string().min(1),
  to: z.string().min(1).describe("The whole new path, not the folder to put it in."),
});

interface Move {
  source: Entry;
  to: string;
  /** The new path of each of the source's files. */
  targets: string[];
}

export default defineTool({
  name: "move_file",
  description:
    "Moves or renames a file or a folder, and creates any folders it needs. It replaces nothing that exists, " +
    "and does not update imports or other references.",
  input: inputSchema,
  reference: {
    needs: "`permissions.fs_write`",
    matches: "Both paths",
    notes:
      "Files that git ignores stay behind. Rules and hooks for reading and for writing hold for each file.",
    input: { from: "The file or folder to move." },
  },
  traits: { scheduling: "sequential", brief: true, mutating: true, inSingleShot: true },
  permitted: canWrite,
  subjects: ({ from, to }) => [from, to, posix.normalize(from), posix.normalize(to)],

  async implies(input, context) {
    const { source, targets } = await planMove(input, context);
    // A file could be read at its new path, so moving it counts as reading it.
    return [...source.files.map(readOf), ...source.files.map(writeOf), ...targets.map(writeOf)];
  },

  async run(input, context) {
    const { source, to } = await planMove(input, context);
    const isRespelling = differOnlyInCase(source.path, to);
    // Where the file system ignores case the two names are one file, which removing the old name would delete.
    const stops = isRespelling ? [`.moving-${randomUUID()}`, to] : [to];
    let from = source.path;
    for (const stop of stops) {
      for (const file of await context.checkout.filesAt(from))
        await context.checkout.move(file, stop + file.slice(from.length));
      from = stop;
    }
    const leftovers = isRespelling ? "" : await describeLeftovers(source, context);
    return { text: `Moved ${describeEntry(source)} to ${to}.${leftovers}`, moved: { from: source.path, to } };
  },
});

/** Finds every reason to refuse before the first file moves. */
async function planMove(input: z.infer<typeof inputSchema>, context: ToolContext): Promise<Move> {
  const source = await findEntry(input.from, context);
  const to = await locateEntry(input.to, context);
  const example = posix.join(to, posix.basename(source.path));
  if (to === source.path) throw new ToolError(`${to} is already there, so nothing changed.`);
  if (to.startsWith(`${source.path}/`))
    throw new ToolError(`${source.path} cannot move into itself. Move it to another name first.`);
  if (input.to.endsWith("/") && source.files[0] === source.path)
    throw new ToolError(`Give the file's whole new path, such as ${example}.`);

  const targets = source.files.map((file) => to + file.slice(source.path.length));
  await requireWritable(targets, context);
  const occupants = await context.checkout.filesAt(to);
  if (occupants.length > 0) {
    const advice =
      occupants[0] === to ? "Delete it first, or choose another path." : `To move into it, give ${example}.`;
    throw new ToolError(`${to} already exists. ${advice}`);
  }
  if (!(await isSameEntry(source.path, to, context))) await requireVacant(targets, context);
  return { source, to, targets };
}

async function requireVacant(targets: readonly string[], context: ToolContext): Promise<void> {
  const folders = new Set(["."]);
  for (const target of targets) {
    for (let folder = posix.dirname(target); !folders.has(folder); folder = posix.dirname(folder)) {
      folders.add(folder);
      const info = await ifExists(lstat(join(context.checkout.root, folder)));
      if (info && !info.isDirectory())
        throw new ToolError(`${folder} is not a folder, so ${target} cannot be made. Choose another path.`);
    }
    if (await exists(target, context))
      throw new ToolError(`${target} already exists, though git ignores it. Choose another path.`);
  }
}

async function isSameEntry(first: string, second: string, { checkout }: ToolContext): Promise<boolean> {
  if (!differOnlyInCase(first, second)) return false;
  const [one, other] = await Promise.all(
    [first, second].map((path) => ifExists(lstat(join(checkout.root, path)))),
  );
  return one?.ino === other?.ino;
}

function differOnlyInCase(first: string, second: string): boolean {
  return first.toLowerCase() === second.toLowerCase();
}
