const FENCE = "````";
const ZERO_WIDTH_SPACE = "\u200B";
const CUT_NOTE = "\n\n(Cut short to fit.)";

/** A block in which no mention, image, link, HTML or closing keyword takes effect. It brings its own line breaks. */
export function asText(text: string): string {
  const plain = text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]/gu, "");
  const fenced = withoutReferences(plain).replace(/```(?=`)/g, `$&${ZERO_WIDTH_SPACE}`);
  return `\n\n${FENCE}text\n${fenced}\n${FENCE}\n`;
}

export function fitTitle(title: string, limit: number): string {
  const line = withoutReferences(title.replace(/[\s\p{Cc}]+/gu, " ").trim());
  return line.length <= limit ? line : `${cut(line, limit - 1)}…`;
}

/** Keeps the start, and closes a block from `asText` if the cut falls inside one. */
export function fitBody(body: string, limit: number): string {
  if (body.length <= limit) return body;
  const kept = cut(body, limit - `\n${FENCE}${CUT_NOTE}`.length);
  const isInBlock = kept.split("\n").filter((line) => line.startsWith(FENCE)).length % 2 === 1;
  return kept + (isInBlock ? `\n${FENCE}` : "") + CUT_NOTE;
}

/** A squash merge copies the title and body into a commit message, where "Fixes #1" acts even inside a fence. */
function withoutReferences(text: string): string {
  return text.replace(/(#|\bGH-|\/(?:issues|pull)\/)(?=\d)|@(?=<)/gi, `$&${ZERO_WIDTH_SPACE}`);
}

function cut(text: string, length: number): string {
  return text.slice(0, length).replace(/[\uD800-\uDBFF]$/, "");
}
