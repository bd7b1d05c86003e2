import { Fragment, type JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { LineComment } from "../../api/schemas.js";
import { describePlace } from "../../jobs/revisions/comments.js";
import { visible } from "../../text.js";
import { Badge } from "../parts/badge.js";
import { Pieces } from "../parts/highlight.js";
import { type Comments, isSamePlace, placeOf, quote } from "./comments.js";
import { type ChangedFile, colour, type Line, SIGNS } from "./patch.js";

export const LINES_AT_A_TIME = 400;

interface Props {
  file: ChangedFile;
  startsOpen: boolean;
  /** Each new value opens the file, and brings it into view. */
  summons?: object;
  /** Absent if nothing could come of a comment. */
  comments?: Comments;
}

export function FileChange({ file, startsOpen, summons, comments }: Props): JSX.Element {
  const { path, from, marks, isGenerated, added, removed } = file;
  const [isOpen, setOpen] = useState(startsOpen || Boolean(comments?.all.some((one) => one.path === path)));
  const head = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (!summons) return;
    setOpen(true);
    head.current?.focus({ preventScroll: true });
    head.current?.parentElement?.scrollIntoView();
  }, [summons]);
  return (
    <div class="card file">
      <button
        ref={head}
        type="button"
        class="disclosure"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        <strong class="mono grow prose">{visible(from ? `${from} → ${path}` : path)}</strong>
        {[...(isGenerated ? ["generated"] : []), ...marks].map((mark) => (
          <Badge key={mark} tone="neutral">
            {mark}
          </Badge>
        ))}
        <Counts added={added} removed={removed} />
      </button>
      {isOpen && <Lines file={file} comments={comments} />}
    </div>
  );
}

export function Counts({ added, removed }: Pick<ChangedFile, "added" | "removed">): JSX.Element {
  return (
    <span class="figure counts small">
      <span>+{added}</span> <span>−{removed}</span>
    </span>
  );
}

function Lines({ file, comments }: Pick<Props, "file" | "comments">): JSX.Element {
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  const lines = useMemo(() => file.hunks.flat(), [file]);
  const colours = useMemo(() => colour(file, shown), [file, shown]);
  // Tab stops once in a file, and the arrow keys go from line to line.
  const [tabStop, setTabStop] = useState(1);
  const [begun, setBegun] = useState<{ line: Line }>();
  const own = comments?.all.filter(({ path }) => path === file.path) ?? [];

  const row = (line: Line, index: number): JSX.Element => {
    const place = line.kind !== "note" && comments && placeOf(file.path, line);
    const comment = place ? own.find((one) => isSamePlace(one, place)) : undefined;
    const numbers = { "data-before": line.before, "data-after": line.after };
    return (
      <Fragment key={index}>
        <div class={`line ${line.kind}`}>
          {place ? (
            <button
              type="button"
              class="gutter"
              {...numbers}
              aria-label={`Comment on ${describePlace(place)}`}
              tabIndex={index === tabStop ? 0 : -1}
              onFocus={() => setTabStop(index)}
              onKeyDown={stepByArrow}
              onClick={() => {
                comments.put(comment ?? { ...place, code: quote(lines, index), text: "" });
                setBegun({ line });
              }}
            />
          ) : (
            <span class="gutter" {...numbers} />
          )}
          <span class="source">
            <span class="sign">{SIGNS[line.kind]}</span>
            <Pieces of={colours.get(line) ?? [line]} />
          </span>
        </div>
        {comment && comments && (
          <Comment comment={comment} comments={comments} summons={begun?.line === line ? begun : undefined} />
        )}
      </Fragment>
    );
  };

  return (
    <div class="diff">
      {lines.slice(0, shown).map(row)}
      {lines.length === 0 && <p class="muted">{file.isBinary ? "A binary file." : "No lines changed."}</p>}
      {lines.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown + LINES_AT_A_TIME)}>
          Show more of the {lines.length - shown} lines left
        </button>
      )}
    </div>
  );
}

function stepByArrow(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const button = event.currentTarget as HTMLElement;
  if (!step) return;
  const all = [...(button.closest(".diff")?.querySelectorAll<HTMLElement>("button.gutter") ?? [])];
  all[all.indexOf(button) + step]?.focus();
  event.preventDefault();
}

function Comment({
  comment,
  comments,
  summons,
}: {
  comment: LineComment;
  comments: Comments;
  summons?: object;
}): JSX.Element {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (summons) box.current?.focus();
  }, [summons]);
  const discard = (): void => {
    box.current?.parentElement?.previousElementSibling?.querySelector("button")?.focus();
    comments.remove([comment]);
  };
  return (
    <div class="comment inline">
      <textarea
        ref={box}
        rows={2}
        aria-label={`Your comment on ${describePlace(comment)}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={({ currentTarget }) => comments.put({ ...comment, text: currentTarget.value })}
        onKeyDown={({ key }) => key === "Escape" && !comment.text && discard()}
      />
      <button type="button" class="quiet" onClick={discard}>
        Discard
      </button>
    </div>
  );
}
