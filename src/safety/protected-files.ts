import picomatch from "picomatch";
import type { Guardrails } from "../config/guardrails.js";

export function protectedFiles({
  protected_files,
  unprotected_files,
}: Guardrails): (path: string) => boolean {
  const matcher = (groups: Record<string, string[]>): ((path: string) => boolean) => {
    // As in .gitignore, a glob with no slash matches at any depth, and one that names a folder covers what is in it.
    const globs = Object.values(groups)
      .flat()
      .map((glob) =>
        (glob.replace(/\/$/, "").includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`).replace(
          /\/$/,
          "",
        ),
      );
    const matches = picomatch(
      globs.flatMap((glob) => [glob, `${glob}/**`]),
      { dot: true, nocase: true },
    );
    return (path) => path !== "" && matches(path.replace(/[\r\n]/g, "_"));
  };
  const isListed = matcher(protected_files);
  const isExempt = matcher(unprotected_files);
  return (path) => isListed(path) && !isExempt(path);
}
