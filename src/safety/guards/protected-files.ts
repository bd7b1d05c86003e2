import picomatch from "picomatch";
import type { Guardrails } from "../../config/guardrails.js";

type Matcher = (path: string) => boolean;

/** Compiling the globs costs more than most tool calls. */
const compiled = new WeakMap<Guardrails, Matcher>();

export function protectedFiles(guardrails: Guardrails): Matcher {
  const isProtected = compiled.get(guardrails) ?? compile(guardrails);
  compiled.set(guardrails, isProtected);
  return isProtected;
}

function compile({ protected_files, unprotected_files }: Guardrails): Matcher {
  const isListed = matcherFor(protected_files);
  const isExempt = matcherFor(unprotected_files);
  return (path) => isListed(path) && !isExempt(path);
}

/**
 * A glob with no slash matches at any depth, and one that names a folder covers what is in it. A .gitignore
 * library would not do: operators' lists, like the shipped one, use braces and extended globs.
 */
function matcherFor(groups: Record<string, string[]>): Matcher {
  const globs = Object.values(groups)
    .flat()
    .map((glob) => glob.replace(/\/$/, ""))
    .map((glob) => (glob.includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`));
  const matches = picomatch(
    globs.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true, nocase: true },
  );
  return (path) => path !== "" && matches(path.replace(/[\r\n]/g, "_"));
}
