import { useEffect, useRef, useState } from "preact/hooks";
import type { LineComment } from "../../api/schemas.js";
import { LONGEST_CODE } from "../../jobs/revisions/comments.js";
import { useDraft } from "../state/drafts.js";
import { type Line, SIGNS } from "./patch.js";

const LINES_QUOTED = 4;

/** The comments on a run's diff that have not been sent. Each is kept as it is typed. */
export interface Comments {
  all: readonly LineComment[];
  /** Those that say something. */
  written: LineComment[];
  put(comment: LineComment): void;
  remove(comments: readonly LineComment[]): void;
}

export function useComments(runId: string): Comments {
  const draft = useDraft<LineComment[]>(`runs/${runId}/comments`);
  const stored = (): LineComment[] => draft.read() ?? [];
  const [all, setAll] = useState(stored);
  // For a caller that has waited for the service, while the user may have typed on.
  const latest = useRef(all);
  latest.current = all;
  useEffect(() => {
    const followOtherTabs = (): void => setAll(stored());
    addEventListener("storage", followOtherTabs);
    return () => removeEventListener("storage", followOtherTabs);
  }, [draft]);

  const keep = (next: LineComment[]): void => {
    draft.write(next.length > 0 ? next : undefined);
    latest.current = next;
    setAll(next);
  };
  const without = (gone: readonly LineComment[]): LineComment[] =>
    latest.current.filter((comment) => !gone.some((other) => isSamePlace(comment, other)));
  return {
    all,
    written: all
      .filter(({ text }) => text.trim())
      .sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line),
    put: (comment) => keep([...without([comment]), comment]),
    remove: (comments) => keep(without(comments)),
  };
}

type Place = Pick<LineComment, "path" | "line" | "is_removed">;

export function placeOf(path: string, { before = 0, after }: Line): Place {
  return after === undefined ? { path, line: before, is_removed: true } : { path, line: after };
}

export function isSamePlace(a: Place, b: Place): boolean {
  return a.path === b.path && a.line === b.line && a.is_removed === b.is_removed;
}

/** The lines that lead up to one, for an agent whose files may since have moved on. */
export function quote(lines: readonly Line[], index: number): string {
  const leading = lines.slice(Math.max(0, index + 1 - LINES_QUOTED), index + 1);
  const text = leading.map(({ kind, text }) => SIGNS[kind] + text).join("\n");
  return text.slice(-LONGEST_CODE).toWellFormed();
}
