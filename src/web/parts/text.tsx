import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Markdown } from "./markdown.js";

const FOLDED_LINES = 12;
const CHARACTERS_IN_A_LINE = 125;
const MARKUP = /[*|[\\~&]|```/;

interface Props {
  text: string;
  /** `markdown` is a model's words. `output` is a command's, which gives the cause of a failure at its end. */
  kind: "prose" | "markdown" | "code" | "output";
  /** How many show while it is folded. */
  lines?: number;
  /** For Markdown that a decision rests on, since rendering it can drop a character. */
  offersSource?: true;
}

/** Text from outside. A long one is folded, and the rest is not in the document until it is asked for. */
export function LongText({ text, kind, lines = FOLDED_LINES, offersSource }: Props): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const [isSource, setSource] = useState(false);
  const whole = text.trimEnd();
  const part = kind === "output" ? endOf(whole, lines) : startOf(whole, lines);
  const isLong = part !== whole;
  const folded = kind === "output" ? `… ${part}` : `${part} …`;
  const shown = isLong && !isWhole ? folded : whole;
  return (
    <div>
      {kind === "markdown" && !isSource ? (
        <Markdown text={shown} />
      ) : (
        <div class={kind === "prose" ? "prose" : "code"}>{shown}</div>
      )}
      {isLong && (
        <button type="button" class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : "Show all"}
        </button>
      )}{" "}
      {offersSource && MARKUP.test(whole) && (
        <button type="button" class="link" onClick={() => setSource(!isSource)}>
          {isSource ? "Show formatted" : "Show as written"}
        </button>
      )}
    </div>
  );
}

function startOf(text: string, lines: number): string {
  return text
    .slice(0, lines * CHARACTERS_IN_A_LINE)
    .split("\n")
    .slice(0, lines)
    .join("\n");
}

function endOf(text: string, lines: number): string {
  return text
    .slice(-lines * CHARACTERS_IN_A_LINE)
    .split("\n")
    .slice(-lines)
    .join("\n");
}

/** The address comes from a forge's reply, so only a web address becomes a link. */
export function OutsideLink({ url }: { url: string }): JSX.Element {
  if (!/^https?:\/\//i.test(url)) return <span>{url}</span>;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {url}
    </a>
  );
}
