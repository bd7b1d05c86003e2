import { constants, existsSync } from "node:fs";
import { copyFile, mkdir, rename } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../errors.js";
import { ifExists } from "../../system/files.js";
import { quote } from "../toolchains/shell.js";
import { Git } from "./git.js";
import type { History } from "./history.js";
import type { Source } from "./location.js";

export const LFS_FILTER: string = fileURLToPath(new URL("./lfs-filter.mjs", import.meta.url));

/** Holds each object under its oid. */
export function lfsFolder(gitFolder: string): string {
  return join(gitFolder, "lfs-content");
}

/** The value of `filter.lfs.process`. */
export function lfsFilter(gitFolder: string): string {
  return [process.execPath, LFS_FILTER, lfsFolder(gitFolder)].map(quote).join(" ");
}

/** Each LFS pointer's path, by its oid. */
async function findPointers(git: Git, tree: string): Promise<Map<string, string>> {
  const options = { accept: [1], env: { GIT_LITERAL_PATHSPECS: "0" } };
  const attributes = ["grep", "-l", "filter=lfs", tree, "--", ".gitattributes", "*/.gitattributes"];
  if (!(await git.text(attributes, options))) return new Map();
  const found = await git.text(["grep", "-z", "-I", "-E", "^oid sha256:[0-9a-f]{64}$", tree], options);
  const lines = [...found.matchAll(/^\w+:([^\0]+)\0oid sha256:(\w+)$/gm)];
  return new Map(lines.map(([, path = "", oid = ""]) => [oid, path]));
}

/** Gets the content behind the starting commit's pointers. Resolves to a notice if some could not be had. */
export async function fetchLfs(history: History, source: Source, signal: AbortSignal): Promise<string[]> {
  const folder = lfsFolder(history.gitFolder);
  const pointers = await findPointers(history.git, source.tree);
  for (const oid of pointers.keys()) if (existsSync(join(folder, oid))) pointers.delete(oid);
  if (pointers.size === 0) return [];
  await mkdir(folder, { recursive: true });

  let advice = `Run "git lfs fetch" in ${source.repo}.`;
  if (source.kind === "url") {
    advice = await download(history, source, signal).then(
      () => "The server does not have it.",
      (error) => `Fetching it needs git-lfs on this machine. ${messageOf(error)}`,
    );
    signal.throwIfAborted();
  }
  const store = source.kind === "url" ? history.gitFolder : await commonFolder(source.repo);
  const draft = join(history.gitFolder, "lfs-draft");
  for (const oid of pointers.keys()) {
    const copied = copyFile(objectIn(store, oid), draft, constants.COPYFILE_FICLONE);
    await ifExists(copied.then(() => rename(draft, join(folder, oid))));
  }
  return describeMissing(
    [...pointers].filter(([oid]) => !existsSync(join(folder, oid))),
    advice,
  );
}

/** What a run on a folder would be told. */
export async function foreseeLfs({ repo, tree }: Source): Promise<string[]> {
  const store = await commonFolder(repo);
  const missing = [...(await findPointers(new Git(repo), tree))].filter(
    ([oid]) => !existsSync(objectIn(store, oid)),
  );
  return describeMissing(missing, `Run "git lfs fetch" in ${repo}.`);
}

function describeMissing(missing: [string, string][], advice: string): string[] {
  const [first] = missing;
  if (!first) return [];
  const others = missing.length > 1 ? ` and ${missing.length - 1} other files` : "";
  return [`The LFS content of ${first[1]}${others} is missing, so commands see only pointers. ${advice}`];
}

/** The address is set here, since one in the repository's .lfsconfig could aim the service anywhere. */
function download(history: History, { repo, commit }: Source, signal: AbortSignal): Promise<string> {
  const url = /^https?:/.test(repo) ? repo.replace(/(\.git)?\/*$/, ".git/info/lfs") : repo;
  const settings = [`lfs.url=${url}`, `lfs.storage=${join(history.gitFolder, "lfs")}`];
  const args = [...settings.flatMap((setting) => ["-c", setting]), "lfs", "fetch", repo, commit];
  return history.remote({ repo: url, kind: "url" }).text(args, { signal });
}

async function commonFolder(repo: string): Promise<string> {
  return resolve(repo, await new Git(repo).text(["rev-parse", "--git-common-dir"], { accept: [128] }));
}

function objectIn(gitFolder: string, oid: string): string {
  return join(gitFolder, "lfs", "objects", oid.slice(0, 2), oid.slice(2, 4), oid);
}
