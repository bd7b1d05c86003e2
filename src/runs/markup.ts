export type Tag = "task" | "user_message" | "sixphase" | "tool_output" | "material";

const OUR_TAGS = /<(?=\/?(?:user_message|sixphase|tool_output|material)[\s>])/gi;

/** Marks who a text comes from, and defuses anything in it that imitates such a mark. */
export function tagged(tag: Tag, text: string, attributes: Record<string, string | number> = {}): string {
  const listed = Object.entries(attributes).map(
    ([name, value]) => ` ${name}=${JSON.stringify(String(value))}`,
  );
  return `<${tag}${listed.join("")}>\n${text.replace(OUR_TAGS, "&lt;")}\n</${tag}>`.toWellFormed();
}
