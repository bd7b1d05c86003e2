/** Parts of a page. Those that are absent or empty are left out. */
export type Blocks = (string | false | undefined | Blocks)[];

export function page(title: string, source: string, blocks: Blocks): string {
  const origin = `This page is generated from ${source} by \`npm run reference\`. Do not edit it.`;
  return `${joined([`# ${title}`, origin, blocks])}\n`;
}

function joined(blocks: Blocks): string {
  const texts = blocks.map((block) => (Array.isArray(block) ? joined(block) : block));
  return texts.filter(Boolean).join("\n\n");
}

/** A column that is empty in every row is left out. */
export function table(heads: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";
  const isUsed = heads.map((_, column) => rows.some((row) => row[column]));
  const line = (cells: readonly string[]): string =>
    `| ${cells.flatMap((cell, column) => (isUsed[column] ? cell.replaceAll("|", "\\|") : [])).join(" | ")} |`;
  return [heads, heads.map(() => "---"), ...rows].map(line).join("\n");
}

export function code(text: unknown): string {
  return `\`${text}\``;
}

export function codes(texts: readonly unknown[]): string {
  return texts.map(code).join(", ");
}

export function oneOf(choices: readonly string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(choices);
}

/** As GitHub names a heading. */
export function anchor(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\w\- ]/g, "")
    .replaceAll(" ", "-");
}

export function link(heading: string, text: string = heading, file = ""): string {
  return `[${text}](${file}#${anchor(heading)})`;
}

/** Every item goes through this, so one that nobody has described fails the tests. */
export function described(text: string | undefined, item: string): string {
  if (!text?.trim()) throw new Error(`${item} has no description. Give it one, and run "npm run reference".`);
  return text;
}
