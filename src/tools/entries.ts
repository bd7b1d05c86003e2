import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import { Denial } from "../safety/guards/denial.js";
import { requireWritable } from "../safety/validation.js";
import { ifExists } from "../system/files.js";
import { isGitFolder, OutOfBounds } from "../workspace/commands/boundary.js";
import { type ToolContext, ToolError } from "./tool.js";

// What `delete_file` and `move_file` work on: a file, a folder, or a symlink itself rather than its target.

export interface Entry {
  /** From the root, behind no symlink. */
  path: string;
  /** The entry itself, or the files below it that the branch would hold. */
  files: string[];
}

/** The real path of what a path names, which need not exist. A symlink at its end is not followed. */
export async function locateEntry(path: string, context: ToolContext): Promise<string> {
  const name = posix.basename(path);
  // For the other names, `resolve` has the answer or the refusal.
  const isPlain = !["", ".", ".."].includes(name) && !isGitFolder(name) && !name.includes("\0");
  const isRoot = posix.resolve(path) === context.checkout.root;
  const { relative } = await context.checkout
    .resolve(isPlain && !isRoot ? posix.dirname(path) : path)
    .catch((error) => {
      throw error instanceof OutOfBounds ? new Denial("validation", error.message) : error;
    });
  const located = isPlain && !isRoot ? posix.join(relative, name) : relative;
  if (!located) throw new ToolError("That is the repository's root. Name a file or a folder in it.");
  await requireWritable([located], context);
  return located;
}

export async function findEntry(spelling: string, context: ToolContext): Promise<Entry> {
  const path = await locateEntry(spelling, context);
  const files = await context.checkout.filesAt(path);
  if (files.length === 0) {
    throw new ToolError(
      (await exists(path, context))
        ? `Git ignores ${path}, or it is an empty folder, so it is not on the branch. Leave it as it is.`
        : `${path} does not exist. Use list_files to see what does.`,
    );
  }
  await requireWritable(files, context);
  for (const file of files) {
    if (!(await exists(file, context)))
      throw new ToolError(`${file} cannot be reached. Its name may not be UTF-8. Leave it as it is.`);
  }
  return { path, files };
}

export async function exists(path: string, { checkout }: ToolContext): Promise<boolean> {
  return (await ifExists(lstat(join(checkout.root, path)))) !== undefined;
}

export function describeEntry({ path, files }: Entry): string {
  return files[0] === path ? path : `${path} (${files.length} ${files.length === 1 ? "file" : "files"})`;
}

export async function describeLeftovers({ path }: Entry, context: ToolContext): Promise<string> {
  return (await exists(path, context)) ? ` Files that git ignores are still in ${path}.` : "";
}
