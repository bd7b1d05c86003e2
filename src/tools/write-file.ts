import { z } from "zod";
import { linesOf, readTextFile, saveTextFile, withLineEndingsOf } from "./text-file.js";
import { canWrite, defineTool, type Tool } from "./tool.js";

export const writeFile: Tool = defineTool({
  name: "write_file",
  description:
    "Creates a file, and any folders it needs, or replaces a file's whole content. " +
    "To change part of a file, use edit_file.",
  input: z.strictObject({ path: z.string().min(1), content: z.string() }),
  effect: "write",
  permitted: canWrite,
  path: ({ path }) => path,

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
