import { readFileSync } from "node:fs";
import { join } from "node:path";

const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;

/** One of the repository's Markdown files, as far as the tests of the manual need it. */
export function readMarkdown(path) {
  const text = readFileSync(join(import.meta.dirname, "../..", path), "utf8");
  const headingsIn = (part) =>
    [...part.replace(FENCED, "").matchAll(/^#+ (.+)$/gm)].map(([, title]) => title);
  const prose = text.replace(FENCED, "").replace(/`[^`\n]*`/g, "");
  return {
    anchors: anchorsOf(headingsIn(text)),
    links: [...prose.matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target),
    blocks: [...text.matchAll(FENCED)].map(({ 1: language, 2: code, index }) => ({
      language,
      code,
      heading: headingsIn(text.slice(0, index)).at(-1),
    })),
  };
}

/** As GitHub makes them, with a number after each repeat. */
function anchorsOf(headings) {
  const slugs = headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}
