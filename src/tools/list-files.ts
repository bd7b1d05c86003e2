import picomatch from "picomatch";
import { z } from "zod";
import { protectedFiles } from "../safety/protected-files.js";
import { canRead, defineTool, type Tool } from "./tool.js";

export const listFiles: Tool = defineTool({
  name: "list_files",
  description: "Lists the repository's files, recursively. Files that git ignores are left out.",
  input: z.strictObject({
    path: z.string().optional().describe("A folder to list. Default: the root."),
    glob: z
      .string()
      .max(500)
      .optional()
      .describe('Only files that match, such as "*.ts" or "src/**/*.test.js".'),
  }),
  effect: "read",
  permitted: canRead,
  path: ({ path }) => path ?? ".",

  async run({ path = ".", glob }, { checkout, run }) {
    const folder = (await checkout.resolve(path)).relative;
    const isProtected = protectedFiles(run.spec.guardrails);
    const all = (await checkout.git.list(["ls-files", "-z", "--", folder || "."])).filter(
      (file) => !isProtected(file),
    );
    const matches = glob ? picomatch(glob, { dot: true, basename: !glob.includes("/") }) : () => true;
    const files = all.filter((file) => matches(file) || (folder && matches(file.slice(folder.length + 1))));
    return files.length > 0 ? { text: files.join("\n") } : { text: "No files match.", empty: true };
  },
});
