// markdown-it parses, and its tokens become elements. No string becomes markup, so the content policy stays as it is.

import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChild, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { firstLine } from "../../text.js";
import { Highlighted } from "./highlight.js";

// A link's definition would vanish from the page, and a reviewer must see all that was written.
const PARSER = new MarkdownIt({ html: false, breaks: true, linkify: true }).disable("reference");
PARSER.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

export function Markdown({ text }: { text: string }): JSX.Element {
  const elements = useMemo(() => elementsOf(PARSER.parse(text, {})), [text]);
  return <div class="markdown">{elements}</div>;
}

/** The words of the first line that has any, without their markup. */
export function firstWords(markdown: string): string {
  const first = PARSER.parse(markdown.slice(0, 1000), {}).find(({ content }) => content.trim());
  const parts = first?.children?.map(({ content, tag }) => (tag === "br" ? "\n" : content));
  return firstLine(parts?.join("") ?? first?.content ?? "", 160);
}

/** The tokens are a flat list, in which each element that has children opens and closes. */
function elementsOf(tokens: readonly Token[]): ComponentChild[] {
  const outer: { opening: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      outer.push({ opening: token, siblings: children });
      children = [];
    } else if (token.nesting === 0) children.push(leaf(token));
    else {
      const { opening = token, siblings = [] } = outer.pop() ?? {};
      siblings.push(container(opening, children));
      children = siblings;
    }
  }
  return children;
}

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return elementsOf(token.children ?? []);
    case "code_inline":
      return <code>{token.content}</code>;
    case "fence":
    case "code_block":
      return (
        <div class="code">
          <Highlighted text={token.content.trimEnd()} language={token.info.trim().split(/\s/)[0]} />
        </div>
      );
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      // Loading it would tell its host whatever the model had put in the address.
      return link(attribute(token, "src"), `Image: ${token.content}`);
    default:
      return token.content;
  }
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  // In an agent's words these are far more often a name, such as __init__.py, than a stress.
  if (token.markup.startsWith("_")) return [token.markup, children, token.markup];
  switch (token.type) {
    case "link_open":
      return link(attribute(token, "href"), children, token.info === "auto");
    case "heading_open":
      // The page's own headings say what is Sixphase's word, and a model's must not pass for one.
      return <p class="heading">{children}</p>;
    case "ordered_list_open":
      return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
    case "table_open":
      return (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls, and must do so by keyboard.
        <div class="scrolls" tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    default:
      return h(token.tag, null, children);
  }
}

/** Only a web address becomes a link, and the reader is always shown where it leads. */
function link(href: string, label: ComponentChild, isItsAddress = false): ComponentChild {
  const host = /^https?:/i.test(href) && URL.canParse(href) && new URL(href).host;
  const anchor = (
    <a href={href} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
  return [host ? anchor : label, !isItsAddress && ` (${host || href})`];
}

function attribute(token: Token, name: string): string {
  return String(token.attrGet(name) ?? "");
}
