// Reads a patch as files of numbered lines.

import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import { visible } from "../../text.js";
import { looksGenerated } from "../../workspace/git/generated.js";
import { highlight, type Piece } from "../parts/highlight.js";

/** The parser knows a binary file only by the line that git writes when it leaves the data out. */
const BINARY_DATA = /\nGIT binary patch\n.*?(?=\ndiff --git |$)/gs;

const MODES: Record<string, string> = { 100755: "executable", 120000: "symlink", 160000: "submodule" };

export interface Line {
  /** A `note` is git's, such as where a hunk starts. */
  kind: "added" | "removed" | "same" | "note";
  before?: number;
  after?: number;
  /** With its invisible characters spelt out. */
  text: string;
}

export const SIGNS: Record<Line["kind"], string> = { added: "+", removed: "-", same: " ", note: "" };

export interface ChangedFile {
  path: string;
  /** Its path before, if it was renamed. */
  from?: string;
  /** What happened to it, besides its lines. */
  marks: string[];
  isBinary: boolean;
  isGenerated: boolean;
  hunks: Line[][];
  added: number;
  removed: number;
}

/** What a person wrote comes before what a program did. */
export function readPatch(patch: string): ChangedFile[] {
  const files = patch ? parsePatch(patch.replace(BINARY_DATA, "\nBinary files a and b differ")) : [];
  return files.map(fileOf).sort((a, b) => Number(a.isGenerated) - Number(b.isGenerated));
}

function fileOf(file: StructuredPatch): ChangedFile {
  const { oldFileName = "", newFileName = "", isCreate, isDelete, isRename, oldMode, newMode } = file;
  const [before, after] = [oldFileName.replace(/^a\//, ""), newFileName.replace(/^b\//, "")];
  const path = isDelete ? before : after;
  const hunks = file.hunks.map(linesOf);
  const count = (wanted: Line["kind"]): number => hunks.flat().filter(({ kind }) => kind === wanted).length;
  const hasNewMode = oldMode && newMode && oldMode !== newMode;
  const marks = [
    isCreate && "new",
    isDelete && "deleted",
    (isCreate || hasNewMode) && (MODES[newMode ?? ""] ?? (hasNewMode && `mode ${newMode}`)),
    file.isBinary && "binary",
    changesLineEndings(file) && "line endings",
  ];
  // Only what the file already said of itself counts, or the agent could have its own work folded.
  const head =
    file.hunks[0]?.oldStart === 1 ? file.hunks[0].lines.filter((line) => !line.startsWith("+")) : [];
  return {
    path,
    from: isRename ? before : undefined,
    marks: marks.flatMap((mark) => mark || []),
    isBinary: file.isBinary === true,
    isGenerated: looksGenerated(path, head.join("\n")),
    hunks,
    added: count("added"),
    removed: count("removed"),
  };
}

/** A carriage return is not shown, so the lines of such a change would look the same. */
function changesLineEndings({ hunks }: StructuredPatch): boolean {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const [added = [], removed = []] = ["+", "-"].map((sign) => lines.filter((line) => line.startsWith(sign)));
  const hasReturn = (line: string): boolean => line.endsWith("\r");
  return added.length > 0 && removed.length > 0 && added.some(hasReturn) !== removed.some(hasReturn);
}

function linesOf({ oldStart, newStart, lines }: StructuredPatchHunk): Line[] {
  let [before, after] = [oldStart, newStart];
  const numbered = lines.map((line): Line => {
    const text = visible(line.slice(1).replace(/\r$/, ""));
    if (line.startsWith("+")) return { kind: "added", after: after++, text };
    if (line.startsWith("-")) return { kind: "removed", before: before++, text };
    return line.startsWith("\\")
      ? { kind: "note", text }
      : { kind: "same", before: before++, after: after++, text };
  });
  return [{ kind: "note", text: `@@ line ${newStart}` }, ...numbered];
}

/** The colours of a file's first `count` lines. Each side of a hunk is read by itself, as the code that it is. */
export function colour({ path, hunks }: ChangedFile, count: number): Map<Line, Piece[]> {
  const language = path.split(/[./]/).at(-1);
  const colours = new Map<Line, Piece[]>();
  let left = count;
  for (const hunk of hunks) {
    if (left <= 0) break;
    for (const side of ["before", "after"] as const) {
      const lines = hunk.slice(0, left).filter((line) => line[side] !== undefined);
      const pieces = highlight(
        lines.map(({ text }) => text),
        language,
      );
      for (const [index, line] of lines.entries()) colours.set(line, pieces[index] ?? [line]);
    }
    left -= hunk.length;
  }
  return colours;
}
