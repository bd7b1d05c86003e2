import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Settings } from "../../config/settings.js";
import { messageOf } from "../../errors.js";
import { ifExists } from "../../system/files.js";
import { Git } from "./git.js";
import type { History } from "./history.js";
import { isInside, isRemote, type Location, locate, type Source } from "./location.js";

export interface Submodule {
  /** From the outermost repository's root. */
  path: string;
  commit: string;
}

interface Declared extends Submodule {
  url: string;
}

interface Fetching {
  history: History;
  source: Source;
  allowed: Settings["repos"];
  signal: AbortSignal;
}

const MOST_SUBMODULES = 200;

/** Brings each submodule's commit into the run's own objects, outer ones first. Notices name those left out. */
export async function fetchSubmodules(
  fetching: Fetching,
): Promise<{ submodules: Submodule[]; notices: string[] }> {
  const { history, source, signal } = fetching;
  const submodules: Submodule[] = [];
  const notices: string[] = [];
  const pending = await declaredIn(history.git, { path: "", commit: source.tree }, () => addressOf(source));
  for (const declared of pending) {
    const { path, commit, url } = declared;
    try {
      if (submodules.length >= MOST_SUBMODULES) throw new Error(`There are over ${MOST_SUBMODULES}.`);
      await fetchCommit(declared, fetching);
      submodules.push({ path, commit });
      pending.push(...(await declaredIn(history.git, declared, async () => url)));
    } catch (error) {
      signal.throwIfAborted();
      const advice =
        source.kind === "folder" ? ` Run "git submodule update --init --recursive" in ${source.repo}.` : "";
      notices.push(`The submodule ${path} could not be checked out.${advice} ${messageOf(error)}`);
    }
  }
  return { submodules, notices };
}

/** What a run on a folder would have to fetch. */
export async function foreseeSubmodules(source: Source): Promise<string[]> {
  const declared = await declaredIn(new Git(source.repo), { path: "", commit: source.tree }, () =>
    addressOf(source),
  );
  return declared
    .filter(({ path }) => !existsSync(join(source.repo, path, ".git")))
    .map(
      ({ path, url }) =>
        `The submodule ${path} is not checked out here, so each run has to fetch it from ${url || "an address that .gitmodules lacks"}. Run "git submodule update --init --recursive".`,
    );
}

/** The user's own copy is tried first. An address is held to the same list as the repository's, since the repository wrote it. */
async function fetchCommit({ path, commit, url }: Declared, fetching: Fetching): Promise<void> {
  const { history, source, allowed, signal } = fetching;
  const isHere = async (): Promise<boolean> =>
    Boolean(
      await history.git.text(["rev-parse", "--quiet", "--verify", `${commit}^{tree}`], { accept: [1] }),
    );
  const fetchFrom = (location: Location): Promise<string> =>
    history.remote(location).text(["fetch", "--quiet", "--no-tags", "--", location.repo, commit], { signal });

  const copy = source.kind === "folder" && (await ifExists(realpath(join(source.repo, path))));
  if (copy && isInside(source.repo, copy) && existsSync(join(copy, ".git")))
    await fetchFrom({ repo: copy, kind: "folder" }).catch(() => {}); // It may be at another commit.
  if (await isHere()) return;
  if (!url) throw new Error(".gitmodules has no address for it.");
  if (source.kind === "url" && !isRemote(url)) throw new Error("Its address is a folder.");
  await fetchFrom(await locate(url, allowed));
}

async function declaredIn(git: Git, outer: Submodule, outerUrl: () => Promise<string>): Promise<Declared[]> {
  const links = (await git.list(["ls-tree", "-r", "-d", "-z", outer.commit])).filter((line) =>
    line.startsWith("160000"),
  );
  if (links.length === 0) return [];
  const listing = await git.list(
    ["config", "-z", "--list", "--no-includes", "--blob", `${outer.commit}:.gitmodules`],
    {
      accept: [1, 128],
    },
  );
  const settings = listing.map((entry) => entry.split("\n", 2));
  const base = await outerUrl();
  return links.map((line) => {
    const [, commit = "", path = ""] = line.match(/^\d+ commit (\w+)\t(.*)$/s) ?? [];
    const [pathKey] = settings.find(([key, value]) => key?.endsWith(".path") && value === path) ?? [];
    const [, url = ""] = settings.find(([key]) => key === pathKey?.replace(/path$/, "url")) ?? [];
    return { path: posix.join(outer.path, path), commit, url: resolveUrl(url, base) };
  });
}

/** As git does it, each `..` takes a part off the outer repository's address. */
function resolveUrl(url: string, base: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, start = "", path = ""] = base.match(/^(\w+:\/\/[^/]*|[^/]+:|)(.*)$/s) ?? [];
  return start + posix.join(path, url);
}

async function addressOf({ repo, kind }: Source): Promise<string> {
  if (kind === "url") return repo;
  const origin = await new Git(repo).text(["config", "remote.origin.url"], { accept: [1, 128] });
  return origin.replace(/(?<=^https?:\/\/)[^/]*@/, "") || repo;
}
