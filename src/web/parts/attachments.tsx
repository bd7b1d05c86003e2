import type { JSX } from "preact";
import { MOST_ATTACHED_BYTES, MOST_ATTACHMENTS } from "../../runs/upload-limits.js";
import type { Upload } from "../../runs/uploads.js";
import { visible } from "../../text.js";
import { Field } from "./form.js";
import { fileSize } from "./format.js";
import { Failure } from "./notice.js";

interface Props {
  files: readonly File[];
  onChange(files: File[]): void;
}

export function AttachmentsField({ files, onChange }: Props): JSX.Element {
  const problem = findProblem(files);
  const add = (input: HTMLInputElement): void => {
    const picked = [...(input.files ?? [])];
    onChange([...files.filter((file) => !picked.some((other) => markOf(other) === markOf(file))), ...picked]);
    input.value = "";
  };
  return (
    <div class="stack tight">
      <Field label="Attachments">
        <input type="file" class="picker" multiple onChange={({ currentTarget }) => add(currentTarget)} />
      </Field>
      {/* With other files it is another request, so the form must give it another key. */}
      <input type="hidden" name="attached" value={files.map(markOf).join()} />
      <p class="muted small">
        Text, or PNG, JPEG, GIF or WebP images. At most {MOST_ATTACHMENTS} files, and{" "}
        {fileSize(MOST_ATTACHED_BYTES)} in all.
      </p>
      {files.map((file) => (
        <div key={markOf(file)} class="row small">
          <code class="grow">{visible(file.name)}</code>
          <span class="figure muted">{fileSize(file.size)}</span>
          <button
            type="button"
            class="link"
            aria-label={`Remove ${file.name}`}
            onClick={() => onChange(files.filter((other) => other !== file))}
          >
            Remove
          </button>
        </div>
      ))}
      {problem && <Failure error={problem} />}
    </div>
  );
}

export async function uploadsOf(files: readonly File[]): Promise<Upload[]> {
  if (findProblem(files)) throw new Error("Nothing was sent, because the attachments are over a limit.");
  return Promise.all(files.map(async (file) => ({ name: file.name, data: await base64Of(file) })));
}

/** The service checks these too, and the rest, but only once everything has been sent. */
function findProblem(files: readonly File[]): string | undefined {
  if (files.length > MOST_ATTACHMENTS)
    return `A task can have ${MOST_ATTACHMENTS} attachments. Remove ${files.length - MOST_ATTACHMENTS}.`;
  const excess = files.reduce((sum, { size }) => sum + size, 0) - MOST_ATTACHED_BYTES;
  if (excess <= 0) return undefined;
  return `The attachments are ${fileSize(excess)} over the limit of ${fileSize(MOST_ATTACHED_BYTES)}. Remove one.`;
}

function markOf({ name, size, lastModified }: File): string {
  return `${name}/${size}/${lastModified}`;
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () =>
      reject(new Error(`${file.name} cannot be read, and may have changed. Remove it, and choose it again.`));
    reader.readAsDataURL(file);
  });
}
