import { posix } from "node:path";
import { runInNewContext } from "node:vm";
import picomatch from "picomatch";
import { z } from "zod";
import { canRead } from "../config/narrowing.js";
import { afterApproval, isOpenTo } from "../config/rules.js";
import { protectedFiles } from "../safety/guards/protected-files.js";
import { asFolder, filesUnder } from "./files-under.js";
import { countingWithheld, naming, withNotes } from "./notes.js";
import { defineTool, ToolError } from "./tool.js";

const TIME_LIMIT_MS = 2000;

export default defineTool({
  name: "list_files",
  description:
    "Lists the repository's files, recursively. What git ignores is left out, unless path names it.",
  input: z.strictObject({
    path: z.string().optional().describe("A folder to list. Default: the root."),
    glob: z
      .string()
      .max(500)
      .optional()
      .describe('Only files that match, such as "*.ts" or "src/**/*.test.js".'),
  }),
  reference: {
    needs: "`permissions.fs_read`",
    matches: "The path",
    notes: `It leaves out protected files, and lists a submodule only if \`path\` names it. It covers the first 200,000 files, and a glob may take ${TIME_LIMIT_MS / 1000} seconds to match.`,
  },
  traits: { scheduling: "parallel", brief: true },
  permitted: canRead,
  path: ({ path }) => path ?? ".",
  subjects: ({ path = "." }) => asFolder(path),

  async run({ path = ".", glob }, { checkout, run }) {
    const folder = (await checkout.resolve(path)).relative;
    const scope = await filesUnder(folder, checkout);
    const isProtected = protectedFiles(run.spec.guardrails);
    const asked = [posix.normalize(path), folder, ...asFolder(path)];
    const rules = afterApproval(run.spec.workflow.approvals, "list_files", asked);
    const all = [...scope.files, ...scope.submodules].filter((file) => !isProtected(file));
    const open = all.filter((file) => isOpenTo("list_files", rules, file));
    const files = glob ? matching(glob, folder, open) : open;
    const notes = [
      ...scope.notes,
      ...naming(
        "Submodules, whose files are listed only if path names them",
        scope.submodules.filter((one) => open.includes(one)),
      ),
      // Counted before the glob, which could otherwise spell out their names.
      ...countingWithheld(all.length - open.length),
    ];
    return files.length > 0
      ? { text: withNotes(files, notes) }
      : { text: withNotes(["No files match."], notes), empty: true };
  },
});

/** A glob becomes a regular expression, which can backtrack for hours. Only `vm` can interrupt one. */
function matching(glob: string, folder: string, files: readonly string[]): string[] {
  const select = (): string[] => {
    const matches = picomatch(glob, { dot: true, basename: !glob.includes("/") });
    return files.filter((file) => matches(file) || (folder && matches(file.slice(folder.length + 1))));
  };
  try {
    return runInNewContext("select()", { select }, { timeout: TIME_LIMIT_MS });
  } catch {
    throw new ToolError("The glob is too hard to match. Simplify it or narrow the path.");
  }
}
