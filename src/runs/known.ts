import type { ToolResult } from "./events.js";

/** Keeps the hash of each file as the agent last saw it up to date with one result. */
export function updateKnown(
  known: Map<string, string>,
  { file, moved }: Pick<ToolResult, "file" | "moved">,
): void {
  if (file) known.set(file.path, file.hash);
  if (!moved) return;
  const { from, to } = moved;
  const below = (folder: string): [string, string][] =>
    [...known].filter(([path]) => `${path}/`.startsWith(`${folder}/`));
  const carried = below(from);
  for (const [path] of [...carried, ...(to ? below(to) : [])]) known.delete(path);
  if (to) for (const [path, hash] of carried) known.set(to + path.slice(from.length), hash);
}
