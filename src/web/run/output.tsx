import type { JSX } from "preact";
import { LongText } from "../parts/text.js";

/** Beyond these, a value reads better as JSON, which also folds. */
const DEEPEST = 4;
const MOST_ITEMS = 30;

/** A typed answer, field by field. */
export function OutputView({ output }: { output: Record<string, unknown> }): JSX.Element {
  return (
    <div class="stack tight">
      <Value value={output} depth={0} />
      <details>
        <summary class="small">As JSON</summary>
        <Json value={output} />
      </details>
    </div>
  );
}

export function Value({ value, depth }: { value: unknown; depth: number }): JSX.Element {
  if (typeof value === "string" && value.trim()) return <LongText kind="prose" text={value} />;
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length === 0) return <code>{JSON.stringify(value)}</code>;
  if (depth >= DEEPEST || entries.length > MOST_ITEMS) return <Json value={value} />;
  return Array.isArray(value) ? (
    <ol class="items">
      {entries.map(([index, item]) => (
        <li key={index}>
          <Value value={item} depth={depth + 1} />
        </li>
      ))}
    </ol>
  ) : (
    <dl class="output">
      {entries.map(([name, item]) => (
        <div key={name}>
          <dt class="prose">{name}</dt>
          <dd>
            <Value value={item} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Json({ value }: { value: unknown }): JSX.Element {
  return <LongText kind="code" text={JSON.stringify(value, null, 2)} />;
}
