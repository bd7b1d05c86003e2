import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { visible } from "../../text.js";
import { fileSize } from "../parts/format.js";
import { Failure, Loading } from "../parts/notice.js";
import { useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";

const FILES_AT_A_TIME = 20;
/** Time for the browser to ask where to save. */
const KEPT_MS = 60_000;

/** The files that a finished run has written. */
export function Files({ id }: { id: string }): JSX.Element {
  const { client } = useSession();
  const { value: files, error } = useLoaded(() => client.files(id), [client, id]);
  const [shown, setShown] = useState(FILES_AT_A_TIME);
  const [failure, setFailure] = useState<unknown>();
  // A link could not carry the key, which goes only in a header.
  const download = (path: string): void => {
    setFailure(undefined);
    client.file(id, path).then((bytes) => save(path, bytes), setFailure);
  };

  if (!files) return <Loading error={error} />;
  if (files.length === 0) return <p class="muted">It only removed files, or made links.</p>;
  return (
    <div>
      <ul>
        {files.slice(0, shown).map(({ path, size }) => (
          <li key={path} class="row">
            <code class="grow">{visible(path)}</code>
            <span class="figure muted small">{fileSize(size)}</span>
            <button type="button" class="link" aria-label={`Download ${path}`} onClick={() => download(path)}>
              Download
            </button>
          </li>
        ))}
      </ul>
      {files.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown + FILES_AT_A_TIME)}>
          Show more of the {files.length - shown} files left
        </button>
      )}
      {failure !== undefined && <Failure error={failure} lead="It was not downloaded." />}
    </div>
  );
}

function save(path: string, bytes: Uint8Array<ArrayBuffer>): void {
  // A blob has the page's origin, so it must never have a type that a browser would show.
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: path.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
