export type Tag = "task" | "user_message" | "sixphase" | "tool_output" | "material";

const OUR_TAGS = /<(?=\/?(?:user_message|sixphase|tool_output|material)[\s>])/gi;

/** Marks who a text comes from, and defuses anything in it that imitates such a mark. */
export function tagged(tag: Tag, text: string, attributes: Record<string, string | number> = {}): string {
  const listed = Object.entries(attributes).map(
    ([name, value]) => ` ${name}=${JSON.stringify(String(value))}`,
  );
  return `<${tag}${listed.join("")}>\n${text.replace(OUR_TAGS, "&lt;")}\n</${tag}>`.toWellFormed();
}

/** Keeps the start and the end of a text, where the informative parts of most output are. */
export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2);
  const omitted = `\n[… ${text.length - 2 * half} characters left out …]\n`;
  return `${text.slice(0, half)}${omitted}${text.slice(text.length - half)}`.toWellFormed();
}

export function firstLine(text: string, maxLength: number): string {
  const [line = ""] = text.trim().split("\n", 1);
  return line.length <= maxLength ? line.trim() : `${line.slice(0, maxLength - 1).toWellFormed()}…`;
}
