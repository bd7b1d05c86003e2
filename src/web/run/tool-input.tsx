import type { JSX } from "preact";
import { firstLine, visible } from "../../text.js";
import { LongText } from "../parts/text.js";

const TELLING_FIELDS = ["command", "question", "plan", "pattern", "path", "url", "name", "task"];

/** One line that tells a call from others to the same tool. */
export function gistOf(input: unknown): string {
  const fields: Record<string, unknown> = Object(input);
  const telling = TELLING_FIELDS.map((name) => fields[name]).find((value) => typeof value === "string");
  return firstLine(telling ?? "", 160);
}

/** A call's input. For an approval it is `exact`: nothing is folded away, and invisible characters are spelt out. */
export function ToolInput({ input, exact }: { input: unknown; exact?: true }): JSX.Element | null {
  const fields = typeof input === "object" && input ? Object.entries(input) : [["input", input]];
  if (fields.length === 0) return null;
  return (
    <dl class="input">
      {fields.map(([name, value]) => {
        const text = visible(typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));
        return (
          <div key={name}>
            <dt>{visible(String(name))}</dt>
            <dd>{exact ? <div class="code">{text}</div> : <LongText kind="code" text={text} />}</dd>
          </div>
        );
      })}
    </dl>
  );
}
