import { parsePatch, type StructuredPatch } from "diff";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { RunRecord } from "../../runs/record.js";
import { visible } from "../../text.js";
import { Badge } from "../parts/badge.js";
import { counted } from "../parts/format.js";
import { Failure, Loading } from "../parts/notice.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";

const FILES_OPEN_AT_FIRST = 10;
const LINES_AT_A_TIME = 400;
/** The parser knows a binary file only by the line that git writes when it leaves the data out. */
const BINARY_DATA = /\nGIT binary patch\n.*?(?=\ndiff --git |$)/gs;

interface Line {
  kind: "added" | "removed" | "same" | "hunk";
  before?: number;
  after?: number;
  text: string;
}

/** `tree` names the files as they are now, so the diff is read again when it changes. */
export function Changes({
  run: { id, repo },
  tree,
}: {
  run: RunRecord;
  tree: string | undefined;
}): JSX.Element {
  const { client } = useSession();
  const { value: files, error } = useLoaded(async () => {
    const patch = await client.diffText(id);
    return patch ? parsePatch(patch.replace(BINARY_DATA, "\nBinary files a and b differ")) : [];
  }, [client, id, tree]);

  if (!files) return <Loading error={error} />;
  if (files.length === 0) return <p class="empty card">No file has changed.</p>;
  return (
    <div class="stack tight">
      {error !== undefined && <Failure error={error} lead="This diff may be out of date." />}
      <p class="muted small">
        {counted(files.length, "file")} changed{repo && " since the run's starting commit"}.
      </p>
      {files.map((file, index) => (
        <FileChange key={nameOf(file)} file={file} startsOpen={index < FILES_OPEN_AT_FIRST} />
      ))}
    </div>
  );
}

function FileChange({ file, startsOpen }: { file: StructuredPatch; startsOpen: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(startsOpen);
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  const lines = useMemo(() => linesOf(file), [file]);
  const count = (wanted: Line["kind"]): number => lines.filter(({ kind }) => kind === wanted).length;
  const hasNewMode = file.oldMode && file.newMode && file.oldMode !== file.newMode;
  return (
    <div class="card file">
      <button type="button" class="disclosure" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <strong class="mono grow prose">{visible(nameOf(file))}</strong>
        {file.isCreate && <Badge tone="neutral">new</Badge>}
        {file.isDelete && <Badge tone="neutral">deleted</Badge>}
        {hasNewMode && <Badge tone="neutral">mode {file.newMode}</Badge>}
        <Badge tone="good">+{count("added")}</Badge>
        <Badge tone="bad">−{count("removed")}</Badge>
      </button>
      {isOpen && (
        <div class="diff">
          {lines.slice(0, shown).map(({ kind, before, after, text }, index) => (
            <div key={index} class={kind} data-before={before} data-after={after}>
              <span>{visible(text.replace(/\r$/, ""))}</span>
            </div>
          ))}
          {lines.length === 0 && (
            <p class="empty">{file.isBinary ? "A binary file." : "No lines changed."}</p>
          )}
          {lines.length > shown && (
            <button type="button" class="link" onClick={() => setShown(shown + LINES_AT_A_TIME)}>
              Show more of the {lines.length - shown} lines left
            </button>
          )}
        </div>
      )}
    </div>
  );
}

function nameOf({ oldFileName = "", newFileName = "", isDelete, isRename }: StructuredPatch): string {
  const [before, after] = [oldFileName.replace(/^a\//, ""), newFileName.replace(/^b\//, "")];
  if (isRename) return `${before} → ${after}`;
  return isDelete ? before : after;
}

function linesOf({ hunks }: StructuredPatch): Line[] {
  return hunks.flatMap(({ oldStart, newStart, lines }): Line[] => {
    let [before, after] = [oldStart, newStart];
    const numbered = lines.map((text): Line => {
      if (text.startsWith("+")) return { kind: "added", after: after++, text };
      if (text.startsWith("-")) return { kind: "removed", before: before++, text };
      return text.startsWith("\\")
        ? { kind: "hunk", text }
        : { kind: "same", before: before++, after: after++, text };
    });
    return [{ kind: "hunk", text: `@@ line ${newStart}` }, ...numbered];
  });
}
