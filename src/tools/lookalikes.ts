// Names the characters in which two texts differ though they look the same.

const NAMES: Record<string, string> = {
  " ": "space",
  "\t": "tab",
  "\n": "line break",
  "\r": "carriage return",
  "\u00a0": "no-break space",
  "\u202f": "narrow no-break space",
  "\u00ad": "soft hyphen",
  "\u200b": "zero-width space",
  "\u200c": "zero-width non-joiner",
  "\u200d": "zero-width joiner",
  "\u2060": "word joiner",
  "\ufeff": "zero-width no-break space",
  "‘": "left curly quote",
  "’": "right curly quote",
  "“": "left curly double quote",
  "”": "right curly double quote",
  "–": "en dash",
  "—": "em dash",
};
const UNSEEN = /[\s\p{Cf}\p{M}]/gu;
/** One visible character, and what stands unseen before it. An ellipsis and three dots count as one each. */
const MARKS = /([\s\p{Cf}\p{M}]*)(\.\.\.|[^\s\p{Cf}\p{M}]|$)/gu;
const MOST_NAMED = 6;

/** A text without what cannot be seen, and with plain characters for those that resemble them. */
export function fold(text: string): string {
  return text
    .normalize("NFKD")
    .replace(UNSEEN, "")
    .replace(/[‘’‚‛′]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[‐-―−]/g, "-");
}

/** A sentence for each difference, if `wanted` is in `text` but for lookalikes. `text` starts at `firstLine`. */
export function describeLookalikes(text: string, wanted: string, firstLine: number): string[] {
  const [has, wants] = [marksOf(text), marksOf(wanted)];
  const last = wants.length - 1;
  const start = has.findIndex((_, from) =>
    wants.every(({ plain }, index) => index === last || plain === has[from + index]?.plain),
  );
  if (start < 0 || last < 1) return [];

  const sentences = wants.flatMap((want, index) => {
    const { gap, sign, at } = has[start + index] ?? want;
    const line = firstLine + text.slice(0, at).split("\n").length - 1;
    const fits =
      index === 0 ? gap.endsWith(want.gap) : index === last ? gap.startsWith(want.gap) : gap === want.gap;
    return [
      ...(fits ? [] : [describeGap(gap, want.gap, line, index === 0)]),
      ...(index === last || sign === want.sign
        ? []
        : [contrast(line + gap.split("\n").length - 1, sign, want.sign)]),
    ];
  });
  return [...new Set(sentences)].slice(0, MOST_NAMED);
}

function marksOf(text: string): { gap: string; sign: string; plain: string; at: number }[] {
  const marks = [...text.matchAll(MARKS)].map(({ 1: gap = "", 2: sign = "", index }) => ({
    gap,
    sign,
    plain: fold(sign),
    at: index,
  }));
  return marks.slice(0, marks.findIndex(({ sign }) => sign === "") + 1);
}

/** A gap can span lines, so this finds the one that differs. Before the first character, only its own line counts. */
function describeGap(gap: string, wanted: string, line: number, isFirst: boolean): string {
  const [has, wants] = [gap.split("\n"), wanted.split("\n")];
  if (isFirst && has.at(-1) !== wants.at(-1))
    return contrast(line + has.length - 1, has.at(-1) ?? "", wants.at(-1) ?? "");
  if (has.length !== wants.length) return contrast(line, gap, wanted);
  const index = has.findIndex((part, at) => part !== wants[at]);
  return contrast(line + index, has[index] ?? "", wants[index] ?? "");
}

function contrast(line: number, has: string, wanted: string): string {
  return `Line ${line} has ${spell(has)} where old_text has ${spell(wanted)}.`;
}

function spell(text: string): string {
  const runs = [...text.matchAll(/(.)\1*/gsu)].slice(0, MOST_NAMED).map(([run, sign = ""]) => {
    const code = (sign.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    const count = run.length / sign.length;
    return `${count > 1 ? `${count} × ` : ""}U+${code} (${NAMES[sign] ?? (fold(sign) ? sign : "not visible")})`;
  });
  return runs.join(", ") || "nothing";
}
