import { stat } from "node:fs/promises";
import { posix } from "node:path";
import { z } from "zod";
import { canRead } from "../config/narrowing.js";
import { afterApproval, isOpenTo, RULED_AS, ruleOnCall } from "../config/rules.js";
import { readOf } from "../safety/guards/call.js";
import { protectedFiles } from "../safety/guards/protected-files.js";
import { hasReadHooks } from "../safety/guards/readable.js";
import { passesReadHooks } from "../safety/hook.js";
import { ifExists } from "../system/files.js";
import { asFolder, filesUnder } from "./files-under.js";
import { Grep } from "./grep.js";
import { countingWithheld, naming, withNotes } from "./notes.js";
import { type Sniffed, showMatches, sniff } from "./show-matches.js";
import { defineTool, type ToolContext } from "./tool.js";

/** Not every git has Perl syntax, and a model often means "total(" as it stands. */
const SYNTAXES = ["--perl-regexp", "--extended-regexp", "--fixed-strings"];
const UTF16_START = Buffer.from("^\xff\xfe\n", "latin1");
const MOST_FILES = 5000;
/** Each is a run of the operator's hook. */
const MOST_FILES_WITH_HOOKS = 200;

export default defineTool({
  name: "search_files",
  description:
    "Searches the contents of the repository's files, and gives each match as path:line:text. " +
    "A query with no capital letter ignores case. What git ignores, such as installed packages, is searched only " +
    "if path names it.",
  input: z.strictObject({
    query: z
      .string()
      .min(1)
      .max(2000)
      .regex(/^[^\0\n]*$/, "must be one line.")
      .describe("A regular expression, or literal text."),
    path: z.string().optional().describe("A file or folder to search in. Default: the root."),
  }),
  reference: {
    needs: "`permissions.fs_read`",
    matches: "The path",
    notes: `A search stops at 30 seconds, ${MOST_FILES} files or about 1 MB of matches, and says what it cut or skipped. If hooks watch reads, it stops at ${MOST_FILES_WITH_HOOKS} files.`,
  },
  traits: { scheduling: "parallel", brief: true },
  permitted: canRead,
  path: ({ path }) => path ?? ".",
  subjects: ({ path = "." }) => asFolder(path),
  implies: async ({ path = "." }, context) => (await readsOf(path, context)).map(readOf),

  async run({ query, path = "." }, context) {
    const within = (await context.checkout.resolve(path)).relative;
    const scope = await filesUnder(within, context.checkout);
    const isOpen = await openFiles(path, within, context);
    const files = scope.files.filter(isOpen);
    const grep = new Grep(within, { ...scope, files }, context);
    // A path that is a file has been past the hooks already.
    const filter = new Filter(hasReadHooks(context.run.spec.workflow) && files[0] !== within, context);

    const found = await search(query, grep, filter, context);
    const skipped = (await filter.admit([...grep.skipped])).map(({ path }) => path);
    const notes = [
      ...scope.notes,
      ...found.notes,
      ...naming(
        "Skipped, because the pattern failed or took too long. Simplify it or narrow the path",
        skipped,
      ),
      ...naming("Submodules, which are searched only if path names them", scope.submodules.filter(isOpen)),
      ...countingWithheld(scope.files.length - files.length),
      ...filter.notes,
    ];
    if (found.lines.length > 0) return { text: withNotes(found.lines, notes) };
    const nothing = notes.length > 0 ? "Nothing to show from what was searched." : "No matches.";
    return { text: withNotes([nothing], notes), empty: true };
  },
});

async function search(
  query: string,
  grep: Grep,
  filter: Filter,
  context: ToolContext,
): Promise<{ lines: string[]; notes: string[] }> {
  const ignoreCase = query === query.toLowerCase() ? ["--ignore-case"] : [];
  const unshown = new Set<string>();
  const describeUnshown = (): string[] => naming("Binary or unreadable files that match", [...unshown]);

  // Every syntax reads a plain word alike.
  for (const syntax of /^[\w -]+$/.test(query) ? SYNTAXES.slice(-1) : SYNTAXES) {
    const pattern = [syntax, ...ignoreCase, "-e", query];
    const files = await filter.admit(await grep.files(pattern));
    for (const { path, kind } of files) if (kind !== "text") unshown.add(path);
    const texts = files.filter(({ kind }) => kind === "text");
    if (texts.length === 0) continue;
    const { lines, notes } = await showMatches(grep, pattern, texts, context);
    return { lines, notes: [...notes, ...describeUnshown()] };
  }
  const marked = await filter.admit(await grep.files(["--extended-regexp", "-f", "-"], UTF16_START));
  const wide = marked.flatMap(({ path, kind }) => (kind === "utf16" ? path : []));
  return {
    lines: [],
    notes: [...describeUnshown(), ...naming("UTF-16 files, which only read_file can read", wide)],
  };
}

/** A file is read. So is a folder that a rule covers whole, which can then be asked about rather than left out. */
async function readsOf(path: string, { checkout, run }: ToolContext): Promise<string[]> {
  // The validation layer refuses a path that is out of bounds.
  const place = await checkout.resolve(path).catch(() => undefined);
  if (!place) return [];
  if ((await ifExists(stat(place.absolute)))?.isFile()) return [place.relative];
  const [folder = ""] = asFolder(place.relative);
  return ruleOnCall(run.spec.workflow.approvals, RULED_AS.read, [folder]).verdict === "allow" ? [] : [folder];
}

async function openFiles(
  path: string,
  within: string,
  context: ToolContext,
): Promise<(file: string) => boolean> {
  const { guardrails, workflow } = context.run.spec;
  const reads = await readsOf(path, context);
  const searched = [posix.normalize(path), within, ...asFolder(path), ...reads];
  const forSearch = afterApproval(workflow.approvals, "search_files", searched);
  const forRead = afterApproval(workflow.approvals, RULED_AS.read, reads);
  const isProtected = protectedFiles(guardrails);
  return (file) =>
    !isProtected(file) &&
    isOpenTo("search_files", forSearch, file) &&
    ruleOnCall(forRead, RULED_AS.read, [file]).verdict === "allow";
}

/** Stands between the files that a search finds and any word about them. */
class Filter {
  readonly #admitted = new Map<string, Sniffed | undefined>();
  #isFull = false;

  constructor(
    private readonly hasHooks: boolean,
    private readonly context: ToolContext,
  ) {}

  /** The hooks are mentioned whether or not they refused a file, since that would tell that it matches. */
  get notes(): string[] {
    return [
      ...(this.#isFull ? ["There are more files than can be shown. Narrow the query or the path."] : []),
      ...(this.hasHooks ? ["Any file that the operator's hooks refuse is left out."] : []),
    ];
  }

  async admit(paths: readonly string[]): Promise<Sniffed[]> {
    const most = this.hasHooks ? MOST_FILES_WITH_HOOKS : MOST_FILES;
    this.#isFull ||= paths.length > most;
    for (const path of paths.slice(0, most).filter((path) => !this.#admitted.has(path))) {
      const isRefused = this.hasHooks && !(await passesReadHooks(path, "search_files", this.context));
      this.#admitted.set(path, isRefused ? undefined : await sniff(path, this.context));
    }
    return paths.flatMap((path) => this.#admitted.get(path) ?? []);
  }
}
