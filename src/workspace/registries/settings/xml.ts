export interface Element {
  name: string;
  attributes: Record<string, string>;
  children: Element[];
  text: string;
}

/** The parser's form that keeps order: one key for the name or `#text`, and `:@` for the attributes. */
type Node = Record<string, unknown>;

const OPTIONS = { preserveOrder: true, ignoreAttributes: false, attributeNamePrefix: "" };

/** The root element. Throws if the text is not well formed. */
export async function parseXml(text: string): Promise<Element> {
  const { XMLParser } = await import("fast-xml-parser");
  const parser = new XMLParser({ ...OPTIONS, parseTagValue: false, ignorePiTags: true, htmlEntities: true });
  const [root] = elementsOf(parser.parse(text, true));
  if (!root) throw new Error("There is no root element.");
  return root;
}

export async function writeXml(root: Element): Promise<string> {
  const { XMLBuilder } = await import("fast-xml-parser");
  return `${new XMLBuilder({ ...OPTIONS, format: true, suppressEmptyNode: true }).build([nodeOf(root)]).trim()}\n`;
}

export function element(
  name: string,
  content: string | Element[] = [],
  attributes: Record<string, string> = {},
): Element {
  return typeof content === "string"
    ? { name, attributes, children: [], text: content }
    : { name, attributes, children: content, text: "" };
}

/** Every element at a path of names below this one. */
export function select(from: Element, path: string): Element[] {
  return path
    .split("/")
    .reduce(
      (found, step) => found.flatMap(({ children }) => children.filter(({ name }) => name === step)),
      [from],
    );
}

function elementsOf(nodes: Node[]): Element[] {
  return nodes.flatMap(({ ":@": attributes = {}, "#text": _, ...named }) =>
    Object.entries(named as Record<string, Node[]>).map(([name, content]) => ({
      name,
      attributes: attributes as Record<string, string>,
      children: elementsOf(content),
      text: content.map((node) => node["#text"] ?? "").join(""),
    })),
  );
}

function nodeOf({ name, attributes, children, text }: Element): Node {
  return { [name]: text ? [{ "#text": text }] : children.map(nodeOf), ":@": attributes };
}
