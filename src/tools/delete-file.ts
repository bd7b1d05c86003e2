import { posix } from "node:path";
import { z } from "zod";
import { canWrite } from "../config/narrowing.js";
import { writeOf } from "../safety/guards/call.js";
import { describeEntry, describeLeftovers, findEntry } from "./entries.js";
import { defineTool } from "./tool.js";

export default defineTool({
  name: "delete_file",
  description: "Deletes a file, or a folder with all its files. For a symlink, it deletes the link itself.",
  input: z.strictObject({ path: z.string().min(1) }),
  reference: {
    needs: "`permissions.fs_write`",
    matches: "The path",
    notes: "Files that git ignores stay behind. Rules and hooks for writing hold for each file.",
    input: { path: "The file or folder to delete." },
  },
  traits: { scheduling: "sequential", brief: true, mutating: true, inSingleShot: true },
  permitted: canWrite,
  subjects: ({ path }) => [path, posix.normalize(path)],
  implies: async ({ path }, context) => (await findEntry(path, context)).files.map(writeOf),

  async run({ path }, context) {
    const entry = await findEntry(path, context);
    for (const file of entry.files) await context.checkout.remove(file);
    return {
      text: `Deleted ${describeEntry(entry)}.${await describeLeftovers(entry, context)}`,
      moved: { from: entry.path },
    };
  },
});
