import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunRecord } from "../../runs/record.js";
import { counted } from "../parts/format.js";
import { Failure, Loading } from "../parts/notice.js";
import { Tabs } from "../parts/tabs.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";
import type { Comments } from "./comments.js";
import { Counts, FileChange, LINES_AT_A_TIME } from "./file-change.js";
import { type ChangedFile, readPatch } from "./patch.js";

const FILES_AT_A_TIME = 100;
const LINES_OPEN_AT_FIRST = 2000;
const SCOPES = ["The whole branch", "This run"] as const;

interface Props {
  run: RunRecord;
  /** Names the files as they are now, so that the diff is read again when it changes. */
  tree?: string;
  /** The file that the user has asked to see. */
  wanted?: { path: string };
  comments?: Comments;
}

/** What a person merges is the whole branch. A feature batch's is judged a change at a time. */
export function showsWholeBranch({ graded_from, commit }: RunRecord): boolean {
  return graded_from !== null && commit !== null;
}

export function Changes({ run, tree, wanted, comments }: Props): JSX.Element {
  const { client } = useSession();
  const { id, repo } = run;
  const hasWhole = showsWholeBranch(run);
  const [scope, setScope] = useState<(typeof SCOPES)[number]>("The whole branch");
  const of = hasWhole && scope === "The whole branch" ? "branch" : "run";
  const { value, error } = useLoaded(
    async () => ({ of, files: readPatch(await client.diffText(id, of)) }),
    [client, id, tree, of],
  );
  const files = value?.of === of ? value.files : undefined;
  const since = of === "branch" ? " on the branch" : repo && " since the run's starting commit";

  return (
    <>
      {hasWhole && <Tabs names={SCOPES} chosen={scope} onChoose={setScope} />}
      {!files && <Loading error={error} />}
      {files && error !== undefined && <Failure error={error} lead="This diff may be out of date." />}
      {files?.length === 0 && <p class="empty card">No file has changed.</p>}
      {files && files.length > 0 && <Files key={of} {...{ files, since, wanted, comments }} />}
    </>
  );
}

function Files({
  files,
  since,
  wanted,
  comments,
}: { files: ChangedFile[]; since: string } & Pick<Props, "wanted" | "comments">): JSX.Element {
  const [count, setCount] = useState(FILES_AT_A_TIME);
  const shown = files.filter(({ path }, index) => index < count || path === wanted?.path);
  const open = openAtFirst(files);
  const generated = files.filter(({ isGenerated }) => isGenerated).length;
  const binary = files.filter(({ isBinary }) => isBinary).length;
  const total = (side: "added" | "removed"): number => files.reduce((sum, file) => sum + file[side], 0);
  return (
    <>
      <div class="row">
        <p class="grow muted small">
          {counted(files.length, "file")} changed{since}.
          {generated > 0 &&
            ` ${generated} ${generated === 1 ? "looks generated, and is" : "look generated, and are"} folded at the end.`}
          {binary > 0 && ` ${binary} ${binary === 1 ? "is" : "are"} binary, and cannot be shown.`}
          {comments && " Choose a line's number to comment on it."}
        </p>
        <Counts added={total("added")} removed={total("removed")} />
      </div>
      {shown.map((file) => (
        <FileChange
          key={`${file.path} ${file.marks.includes("deleted")}`}
          file={file}
          startsOpen={open.has(file)}
          summons={wanted?.path === file.path ? wanted : undefined}
          comments={comments}
        />
      ))}
      {files.length > shown.length && (
        <button type="button" onClick={() => setCount(count + FILES_AT_A_TIME)}>
          Show more of the {files.length - shown.length} files left
        </button>
      )}
    </>
  );
}

function openAtFirst(files: readonly ChangedFile[]): Set<ChangedFile> {
  let room = LINES_OPEN_AT_FIRST;
  const fits = ({ hunks }: ChangedFile): boolean => {
    room -= Math.min(hunks.flat().length, LINES_AT_A_TIME);
    return room >= 0;
  };
  return new Set(files.filter((file) => !file.isGenerated && fits(file)));
}
