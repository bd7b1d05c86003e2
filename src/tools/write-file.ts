import { z } from "zod";
import { canWrite } from "../config/narrowing.js";
import { Denial } from "../safety/guards/denial.js";
import type { Place } from "../workspace/commands/boundary.js";
import { linesOf, readTextFile, saveTextFile, withLineEndingsOf } from "./text-file.js";
import { defineTool, type ToolContext } from "./tool.js";

export default defineTool({
  name: "write_file",
  description:
    "Creates a file, and any folders it needs, or replaces a file's whole content. " +
    "To change part of a file, use edit_file.",
  input: z.strictObject({ path: z.string().min(1), content: z.string() }),
  reference: {
    needs: "`permissions.fs_write`",
    matches: "The path",
    notes:
      "It keeps a file's line endings, BOM, encoding and mode, unless `.gitattributes` has git convert them. The file is committed even if git ignores its path. It refuses a file that has changed since the agent read it.",
    input: { path: "The file's path.", content: "The file's whole text." },
  },
  traits: { scheduling: "sequential", brief: true, mutating: true, inSingleShot: true },
  permitted: canWrite,
  path: ({ path }) => path,
  validate: requireUnchanged,

  async run({ path, content }, context) {
    const place = await context.checkout.resolve(path);
    const previous = await readTextFile(place);
    const file = await saveTextFile(
      place,
      withLineEndingsOf(content, previous?.text ?? ""),
      previous,
      context,
    );
    return {
      text: `${previous ? "Replaced" : "Created"} ${place.relative} (${linesOf(content).length} lines).`,
      file,
    };
  },
});

/** An edit names the text it replaces, but a whole-file write would silently undo what the agent has not seen. */
async function requireUnchanged(place: Place, { known }: ToolContext): Promise<void> {
  const seen = known.get(place.relative);
  const current = seen && (await readTextFile(place));
  if (current && current.hash !== seen) {
    throw new Denial("validation", `${place.relative} has changed since you read it. Read it again first.`);
  }
}
