import { common, createLowlight } from "lowlight";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

/** A stretch of one line, and the classes that colour it. */
export interface Piece {
  text: string;
  classes?: string;
}

const HIGHLIGHTER = createLowlight(common);
HIGHLIGHTER.registerAlias({ xml: ["csproj", "props", "targets", "vue", "svelte"] });

/** A grammar can take very long over a minified line, or over very much text. */
const LONGEST_LINE = 1000;
const MOST_CHARACTERS = 100_000;

type Node = ReturnType<typeof HIGHLIGHTER.highlight>["children"][number];

/** `language` is a name or a file's extension. The lines are read together, since a string or a comment may span them. */
export function highlight(lines: readonly string[], language = ""): Piece[][] {
  const text = lines.join("\n");
  const isTooMuch = text.length > MOST_CHARACTERS || lines.some(({ length }) => length > LONGEST_LINE);
  if (isTooMuch || !HIGHLIGHTER.registered(language)) return lines.map((line) => [{ text: line }]);

  const result: Piece[][] = [[]];
  const visit = (node: Node, classes?: string): void => {
    if (node.type === "element")
      for (const child of node.children) visit(child, [node.properties.className].flat().join(" "));
    if (node.type !== "text") return;
    for (const [index, part] of node.value.split("\n").entries()) {
      if (index > 0) result.push([]);
      if (part) result.at(-1)?.push({ text: part, classes });
    }
  };
  for (const node of HIGHLIGHTER.highlight(language, text).children) visit(node);
  return result;
}

export function Pieces({ of }: { of: readonly Piece[] }): JSX.Element {
  return (
    <>
      {of.map(({ text, classes }, index) =>
        classes ? (
          <span key={index} class={classes}>
            {text}
          </span>
        ) : (
          text
        ),
      )}
    </>
  );
}

export function Highlighted({ text, language }: { text: string; language?: string }): JSX.Element {
  const lines = useMemo(() => highlight(text.split("\n"), language), [text, language]);
  return <Pieces of={lines.flatMap((pieces, index) => (index > 0 ? [{ text: "\n" }, ...pieces] : pieces))} />;
}
