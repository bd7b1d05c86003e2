import { linesOf } from "../tools/text-file.js";
import type { History } from "../workspace/git/history.js";

/** The places of the form `path:line` in an answer that are not in the repository. */
export async function findBadCitations(answer: string, history: History, tree: string): Promise<string[]> {
  const files = await history.files(tree);
  const extensions = new Set(files.map((file) => file.split(".").at(-1)));

  const bad: string[] = [];
  const words = new Set(answer.split(/[\s`"'()[\],;*]+/).filter((word) => word.length < 300));
  for (const word of words) {
    const [citation, path = "", line = ""] = word.match(/^(?:\.\/)?([^:]+):(\d+)/) ?? [];
    const file =
      files.find((name) => name === path) ??
      files.find((name) => name.endsWith(`/${path}`) || name.endsWith(` ${path}`));
    // "localhost:8080" and "12:30" are not citations.
    if (!citation || (!file && !(path.includes(".") && extensions.has(path.split(".").at(-1))))) continue;
    const length = file ? linesOf(String(await history.read(tree, file).catch(() => ""))).length : 0;
    if (Number(line) < 1 || Number(line) > length) bad.push(citation);
  }
  return bad;
}
